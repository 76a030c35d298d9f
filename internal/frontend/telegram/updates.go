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
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/live"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// promptPrefix starts a message that asks for a command's text. The rest of its first line is the command, which the
// reply completes. No message of the bot starts with a user's text, so none can be mistaken for a prompt.
const promptPrefix = "✍ "

// A session is the workspace at one moment, and the person whom the bot is answering or notifying.
type session struct {
	*live.Snapshot
	person string
	// idempotencyKey is the same each time that Telegram delivers an update.
	idempotencyKey string
}

// handleUpdate answers a message or the press of a button, if it is from a trusted person.
func (b *Bot) handleUpdate(ctx context.Context, u *models.Update) {
	var from int64
	var answerTo destination
	var text, key string
	m, q := u.Message, u.CallbackQuery
	switch {
	case m != nil && m.From != nil:
		from, answerTo = m.From.ID, destinationOf(m)
		text = b.commandText(m)
		key = fmt.Sprintf("%d.%d", m.Chat.ID, m.ID)
	case q != nil:
		from, answerTo = q.From.ID, destination{chat: q.From.ID}
		key = document.Slug(q.ID, 64)
		if q.Message.Message != nil {
			answerTo = destinationOf(q.Message.Message)
		}
	default:
		return
	}
	snapshot, err := b.Live.Read(ctx)
	if err != nil {
		b.warn("unreadable", "Telegram is not heard while the workspace cannot be read", "error", err.Error())
		return
	}
	people := snapshot.Trusted().People
	i := slices.IndexFunc(people, func(p config.Person) bool { return p.Telegram == from })
	if i < 0 || from == 0 {
		b.warn("stranger", fmt.Sprintf("ignored the Telegram user %d", from), "hint",
			`to hear them, put that id under "people" in control-mision/config.yaml, and run "mision trust"`)
		return
	}
	s := session{snapshot, people[i].Name, fmt.Sprintf("telegram/%d.%s", b.api.ID(), key)}
	if q != nil {
		// This only stops the button's spinner, and fails for a press that is old.
		_, _ = b.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: q.ID})
		text = s.buttonCommand(q.Data)
	}
	if text == "" {
		return
	}
	out, err := b.runCommand(ctx, s, text)
	if err != nil {
		out = s.errorReply(err)
	}
	_ = b.send(ctx, answerTo, out) // it has logged its failure
}

// commandText returns the command that a message stands for, or "" if it is not for the bot. In a group, only commands
// and replies to prompts are.
func (b *Bot) commandText(m *models.Message) string {
	text := strings.TrimSpace(cmp.Or(m.Text, m.Caption))
	to := m.ReplyToMessage
	if to != nil && to.ForumTopicCreated != nil { // a plain message in a topic comes as a reply to the topic's start
		to = nil
	}
	private := m.Chat.Type == models.ChatTypePrivate
	// What was forwarded is someone else's words.
	isCommand := strings.HasPrefix(text, "/") && m.ForwardOrigin == nil
	switch {
	case isCommand && !b.isForAnotherBot(text):
		return text
	case !isCommand && text != "" && b.isPrompt(to):
		line, _, _ := strings.Cut(strings.TrimPrefix(to.Text, promptPrefix), "\n")
		return line + " " + text
	case !private:
		return ""
	case isCommand || text == "" || to != nil:
		return "/help"
	}
	return "/new " + text
}

// isForAnotherBot reports whether a command names a bot, as "/new@some_bot" does, and it is not this one.
func (b *Bot) isForAnotherBot(command string) bool {
	word, _ := cutWord(command)
	_, addressee, named := strings.Cut(word, "@")
	return named && !strings.EqualFold(addressee, b.username)
}

// isPrompt reports whether a message, which may be nil, is one in which this bot asks for a command's text.
func (b *Bot) isPrompt(m *models.Message) bool {
	return m != nil && m.From != nil && m.From.ID == b.api.ID() && strings.HasPrefix(m.Text, promptPrefix)
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func (b *Bot) runCommand(ctx context.Context, s session, text string) (outgoing, error) {
	word, rest := cutWord(text)
	word, _, _ = strings.Cut(document.Fold(strings.TrimPrefix(word, "/")), "@")
	i := slices.IndexFunc(commands, func(c botCommand) bool {
		return c.name.In(i18n.English) == word || c.name.In(i18n.Spanish) == word ||
			c.name == "command|status" && word == "show"
	})
	if i < 0 {
		return s.help(), nil
	}
	c := commands[i]
	request := command.Request{Verb: c.verb, Caller: state.As(s.person), Key: s.idempotencyKey, Text: rest}
	if c.target != "" {
		request.Target, request.Text = cutWord(rest)
		if request.Target == "" {
			return outgoing{text: s.Localize("usage|Type: %s", s.usage(c))}, nil
		}
	}
	switch {
	case c.name == "command|list":
		return s.list(rest)
	case c.name == "command|status" && rest == "":
		return s.summary(), nil
	case c.name == "command|status":
		return s.missionCard(rest)
	case c.name == "command|inbox":
		return s.inbox(), nil
	case c.verb == "":
		return s.help(), nil
	// Unblocking a whole mission takes no note.
	case c.needsText && request.Text == "" && (c.verb != command.DoUnblock || mission.ParseRef(request.Target).Subtask != ""):
		return outgoing{
			text: strings.TrimSpace(promptPrefix+"/"+c.name.In(s.Config.Language)+" "+request.Target) + "\n" +
				c.description.In(s.Config.Language), forceReply: true,
		}, nil
	case c.verb == command.DoCreate:
		request.Draft.Name, request.Draft.Body, _ = strings.Cut(rest, "\n")
	}
	return b.do(ctx, s, request)
}

func (b *Bot) do(ctx context.Context, s session, request command.Request) (outgoing, error) {
	// Telegram counts the update as delivered by now, so it is carried out even if the daemon is stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	receipt, err := b.Live.Do(ctx, request)
	if err != nil {
		return outgoing{}, err
	}
	if snapshot, err := b.Live.Read(ctx); err == nil {
		s.Snapshot = snapshot
	}
	done := "✅ " + s.Localize("Done")
	if receipt.Repeated {
		done = "✅ " + s.Localize("That was done already")
	}
	if receipt.Message != nil {
		return outgoing{
			text: s.Localize("%s: the answer went to %s.", done, receipt.Message.To),
		}, nil
	}
	out, err := s.missionCard(string(receipt.Mission.ID))
	out.text = done + ".\n\n" + out.text
	return out, err
}

// translate renders a message of the core in the workspace's language.
func (s session) translate(message i18n.Text) string { return message.In(s.Config.Language) }

func (s session) errorReply(err error) outgoing {
	text := "⚠️ " + s.translate(i18n.Of(err))
	if invalid, ok := errors.AsType[*fault.Invalid](err); ok {
		for _, d := range invalid.Diagnostics {
			text += "\n" + s.translate(d.Text()) + "\n→ " + s.translate(d.Hint)
		}
	}
	if _, hint := fault.Explain(err); hint != "" {
		text += "\n→ " + s.translate(hint)
	}
	return outgoing{text: text}
}
