package telegram

import (
	"context"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
)

// A botCommand is what can be typed after a slash, or put behind a button.
type botCommand struct {
	// name is understood in every language. Buttons carry the English.
	name        i18n.Text
	description i18n.Text
	// target is its first argument, as the help shows it.
	target string
	// verb is empty if it only reads.
	verb command.Verb
	// needsText is set if it asks for a text when none was given.
	needsText bool
}

var commands = []botCommand{
	{
		name: "command|new", description: "Create a mission; the first line is its name",
		verb: command.DoCreate, needsText: true,
	},
	{name: "command|list", description: "The open missions, or those with some words"},
	{name: "command|status", description: "The summary, or one mission"},
	{name: "command|inbox", description: "The questions that wait for your answer"},
	{name: "command|approve", description: "Approve a mission", target: "ID", verb: command.DoApprove},
	{
		name: "command|resolve", description: "End a block, with a note", target: "ID[/SUB]",
		verb: command.DoUnblock, needsText: true,
	},
	{name: "command|reply", description: "Answer a message", target: "MSG", verb: command.DoReply, needsText: true},
	{
		name: "command|assign", description: "Give a subtask to an agent or a person", target: "ID/SUB",
		verb: command.DoAssign, needsText: true,
	},
	{
		name: "command|block", description: "Block, with a reason", target: "ID[/SUB]",
		verb: command.DoBlock, needsText: true,
	},
	{
		name: "command|done", description: "Complete a subtask, with its result", target: "ID/SUB",
		verb: command.DoDone, needsText: true,
	},
	{name: "command|confirm", description: "Let a destructive subtask start", target: "ID/SUB", verb: command.DoConfirm},
	{name: "command|help", description: "This list"},
}

// registerCommands fills the menu of commands that Telegram's clients show.
func (b *Bot) registerCommands(ctx context.Context) {
	s, err := b.Live.Read(ctx)
	if err != nil {
		return
	}
	params := &bot.SetMyCommandsParams{}
	for _, c := range commands {
		params.Commands = append(params.Commands,
			models.BotCommand{Command: c.name.In(s.Config.Language), Description: c.description.In(s.Config.Language)})
	}
	if _, err := b.api.SetMyCommands(ctx, params); err != nil {
		b.logError(err)
	}
}
