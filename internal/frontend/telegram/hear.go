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
	"control-mision/internal/base/spanish"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A command is what can be typed after a slash, or put behind a button.
type command struct {
	name, spanishName string
	// target is what it takes first, as the help shows it, and verb is empty if it only reads.
	target string
	verb   control.Verb
	// text is set if it asks for one when none was given.
	text             bool
	spanish, english string
}

func commands() []command {
	return []command{
		{
			"new", "nueva", "", control.DoCreate, true, "Crear una misión; la primera línea es su nombre",
			"Create a mission; the first line is its name",
		},
		{
			"list", "lista", "", "", false, "Las misiones abiertas, o las que tengan unas palabras",
			"The open missions, or those with some words",
		},
		{"status", "estado", "", "", false, "El resumen, o una misión", "The summary, or one mission"},
		{
			"inbox", "buzon", "", "", false, "Las consultas que esperan tu respuesta", "The questions that wait for your answer",
		},
		{"approve", "aprobar", "ID", control.DoApprove, false, "Aprobar una misión", "Approve a mission"},
		{
			"resolve", "resolver", "ID[/SUB]", control.DoUnblock, true, "Levantar un bloqueo, con una nota",
			"End a block, with a note",
		},
		{"reply", "responder", "MSG", control.DoReply, true, "Responder a un mensaje", "Answer a message"},
		{
			"assign", "asignar", "ID/SUB", control.DoAssign, true, "Dar una subtarea a un agente o a una persona",
			"Give a subtask to an agent or a person",
		},
		{"block", "bloquear", "ID[/SUB]", control.DoBlock, true, "Bloquear, con un motivo", "Block, with a reason"},
		{
			"done", "completar", "ID/SUB", control.DoDone, true, "Completar una subtarea, con su resultado",
			"Complete a subtask, with its result",
		},
		{
			"confirm", "confirmar", "ID/SUB", control.DoConfirm, false, "Permitir una subtarea destructiva",
			"Let a destructive subtask start",
		},
		{"help", "ayuda", "", "", false, "Esta lista", "This list"},
	}
}

func (b *Bot) offerCommands(ctx context.Context) {
	s, err := b.Live.Read(ctx)
	if err != nil {
		return
	}
	params := &bot.SetMyCommandsParams{}
	for _, c := range commands() {
		params.Commands = append(params.Commands,
			models.BotCommand{Command: s.Say(c.spanishName, c.name), Description: s.Say(c.spanish, c.english)})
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
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool {
		return c.name == word || c.spanishName == word || c.name == "status" && word == "show"
	})
	if i < 0 {
		return t.help(), nil
	}
	c, e := all[i], control.Errand{Verb: all[i].verb, As: t.person, Key: t.key, Text: rest}
	if c.target != "" {
		e.Target, e.Text = cutWord(rest)
		if e.Target == "" {
			return note{text: t.Say("Escribe: ", "Type: ") + t.usage(c)}, nil
		}
	}
	switch {
	case c.name == "list":
		return t.list(rest)
	case c.name == "status" && rest == "":
		return t.summary(), nil
	case c.name == "status":
		return t.card(rest)
	case c.name == "inbox":
		return t.inbox(), nil
	case c.verb == "":
		return t.help(), nil
	// A whole mission's block ends with no note.
	case c.text && e.Text == "" && (c.verb != control.DoUnblock || mission.ParseRef(e.Target).Subtask != ""):
		return note{
			text: strings.TrimSpace(prompting+"/"+t.Say(c.spanishName, c.name)+" "+e.Target) + "\n" + t.Say(c.spanish,
				c.english), asks: true,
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
	done := "✅ " + t.Say("Hecho", "Done")
	if receipt.Repeated {
		done = "✅ " + t.Say("Ya estaba hecho", "That was done already")
	}
	if receipt.Message != nil {
		return note{
			text: fmt.Sprintf(t.Say("%s: respuesta enviada a %s.", "%s: the answer went to %s."), done, receipt.Message.To),
		}, nil
	}
	n, err := t.card(string(receipt.Mission.ID))
	n.text = done + ".\n\n" + n.text
	return n, err
}

// tell gives a message of the core in the workspace's language.
func (t turn) tell(message string) string { return t.Say(spanish.Translate(message), message) }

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
