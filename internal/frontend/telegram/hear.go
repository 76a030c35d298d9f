package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/base/spanish"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A command is what can be typed after a slash, or put behind a button.
type command struct {
	// name is understood in every language. Buttons carry the English.
	name        i18n.Text
	description i18n.Text
	// target is its first argument, as the help shows it.
	target string
	// verb is empty if it only reads.
	verb control.Verb
	// needsText is set if it asks for a text when none was given.
	needsText bool
}

var commands = []command{
	{
		name: "command|new", description: "Create a mission; the first line is its name",
		verb: control.DoCreate, needsText: true,
	},
	{name: "command|list", description: "The open missions, or those with some words"},
	{name: "command|status", description: "The summary, or one mission"},
	{name: "command|inbox", description: "The questions that wait for your answer"},
	{name: "command|approve", description: "Approve a mission", target: "ID", verb: control.DoApprove},
	{
		name: "command|resolve", description: "End a block, with a note", target: "ID[/SUB]",
		verb: control.DoUnblock, needsText: true,
	},
	{name: "command|reply", description: "Answer a message", target: "MSG", verb: control.DoReply, needsText: true},
	{
		name: "command|assign", description: "Give a subtask to an agent or a person", target: "ID/SUB",
		verb: control.DoAssign, needsText: true,
	},
	{
		name: "command|block", description: "Block, with a reason", target: "ID[/SUB]",
		verb: control.DoBlock, needsText: true,
	},
	{
		name: "command|done", description: "Complete a subtask, with its result", target: "ID/SUB",
		verb: control.DoDone, needsText: true,
	},
	{name: "command|confirm", description: "Let a destructive subtask start", target: "ID/SUB", verb: control.DoConfirm},
	{name: "command|help", description: "This list"},
}

func (b *Bot) offerCommands(ctx context.Context) {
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
		b.complain(err)
	}
}

// prompting starts the first line of a prompt, which is the command that the reply completes. No user's text ever starts a message.
const prompting = "✍ "

// A turn is one thing that a person said.
type turn struct {
	*control.Snapshot
	person string
	// key is the same whenever Telegram delivers it.
	key string
}

func (b *Bot) hear(ctx context.Context, u *models.Update) {
	var from, chat int64
	var text, key string
	switch m, q := u.Message, u.CallbackQuery; {
	case m != nil && m.From != nil:
		from, chat, text, key = m.From.ID, m.Chat.ID, b.meaning(m), fmt.Sprintf("%d.%d", m.Chat.ID, m.ID)
	case q != nil:
		from, chat, key = q.From.ID, q.From.ID, document.Slug(q.ID, 64)
		if q.Message.Message != nil {
			chat = q.Message.Message.Chat.ID
		}
	default:
		return
	}
	s, err := b.Live.Read(ctx)
	if err != nil {
		b.warn("unreadable", "Telegram is not heard while the workspace cannot be read", "error", err.Error())
		return
	}
	people := s.Trusted().People
	i := slices.IndexFunc(people, func(p config.Person) bool { return p.Telegram == from })
	if i < 0 || from == 0 {
		b.warn("stranger", fmt.Sprintf("ignored the Telegram user %d", from), "hint",
			`to hear them, put that id under "people" in control-mision/config.yaml, and run "mision trust"`)
		return
	}
	t := turn{s, people[i].Name, fmt.Sprintf("telegram/%d.%s", b.api.ID(), key)}
	if q := u.CallbackQuery; q != nil {
		// This only stops the button's spinner, and fails for a press that is old.
		_, _ = b.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: q.ID})
		text = t.pressed(q.Data)
	}
	if text == "" {
		return
	}
	n, err := b.obey(ctx, t, text)
	if err != nil {
		n = t.refusal(err)
	}
	_ = b.send(ctx, chat, n) // it has logged its failure
}

// meaning makes a command of a message. In a group, only commands and replies to prompts are for the bot.
func (b *Bot) meaning(m *models.Message) string {
	text, to := strings.TrimSpace(cmp.Or(m.Text, m.Caption)), m.ReplyToMessage
	private := m.Chat.Type == models.ChatTypePrivate
	// What was forwarded is someone else's words.
	if strings.HasPrefix(text, "/") && m.ForwardOrigin == nil {
		return text
	}
	if to != nil && to.From != nil && to.From.ID == b.api.ID() && strings.HasPrefix(to.Text, prompting) && text != "" {
		line, _, _ := strings.Cut(strings.TrimPrefix(to.Text, prompting), "\n")
		return line + " " + text
	}
	switch {
	case !private:
		return ""
	case text == "" || to != nil:
		return "/help"
	}
	return "/new " + text
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func (b *Bot) obey(ctx context.Context, t turn, text string) (note, error) {
	word, rest := cutWord(text)
	word, _, _ = strings.Cut(document.Fold(strings.TrimPrefix(word, "/")), "@")
	i := slices.IndexFunc(commands, func(c command) bool {
		return c.name.In(i18n.English) == word || c.name.In(i18n.Spanish) == word ||
			c.name == "command|status" && word == "show"
	})
	if i < 0 {
		return t.help(), nil
	}
	c, e := commands[i], control.Errand{Verb: commands[i].verb, Caller: control.As(t.person), Key: t.key, Text: rest}
	if c.target != "" {
		e.Target, e.Text = cutWord(rest)
		if e.Target == "" {
			return note{text: t.Localize("usage|Type: %s", t.usage(c))}, nil
		}
	}
	switch {
	case c.name == "command|list":
		return t.list(rest)
	case c.name == "command|status" && rest == "":
		return t.summary(), nil
	case c.name == "command|status":
		return t.card(rest)
	case c.name == "command|inbox":
		return t.inbox(), nil
	case c.verb == "":
		return t.help(), nil
	// A whole mission's block ends with no note.
	case c.needsText && e.Text == "" && (c.verb != control.DoUnblock || mission.ParseRef(e.Target).Subtask != ""):
		return note{
			text: strings.TrimSpace(prompting+"/"+c.name.In(t.Config.Language)+" "+e.Target) + "\n" +
				c.description.In(t.Config.Language), asks: true,
		}, nil
	case c.verb == control.DoCreate:
		e.Draft.Name, e.Draft.Body, _ = strings.Cut(rest, "\n")
	}
	return b.do(ctx, t, e)
}

func (b *Bot) do(ctx context.Context, t turn, e control.Errand) (note, error) {
	// Telegram takes the update for delivered by now, so it is carried out even if the daemon is stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	receipt, err := b.Live.Do(ctx, e)
	if err != nil {
		return note{}, err
	}
	if s, err := b.Live.Read(ctx); err == nil {
		t.Snapshot = s
	}
	done := "✅ " + t.Localize("Done")
	if receipt.Repeated {
		done = "✅ " + t.Localize("That was done already")
	}
	if receipt.Message != nil {
		return note{
			text: t.Localize("%s: the answer went to %s.", done, receipt.Message.To),
		}, nil
	}
	n, err := t.card(string(receipt.Mission.ID))
	n.text = done + ".\n\n" + n.text
	return n, err
}

// tell gives a message of the core in the workspace's language.
func (t turn) tell(message string) string {
	if t.Config.Language == i18n.English {
		return message
	}
	return spanish.Translate(message)
}

func (t turn) refusal(err error) note {
	text := "⚠️ " + t.tell(err.Error())
	if invalid, ok := errors.AsType[*control.InvalidError](err); ok {
		for _, d := range invalid.Diagnostics {
			text += "\n" + t.tell(d.String()) + "\n→ " + t.tell(d.Hint)
		}
	}
	if _, hint := control.Explain(err); hint != "" {
		text += "\n→ " + t.tell(hint)
	}
	return note{text: text}
}
