// Package telegram is the chat door: a bot for the people of a workspace. It translates in and out, and holds no rule.
package telegram

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"control-mision/internal/core/control"
	"control-mision/internal/service/servicelog"
)

// The variables that set the bot up. The second is for a Bot API server of one's own.
const (
	TokenVariable = "MISION_TELEGRAM_TOKEN"
	URLVariable   = "MISION_TELEGRAM_URL"
)

const (
	// maxText is Telegram's limit on a message, in UTF-16 units.
	maxText = 4096
	// maxRetries bounds how often one message waits as Telegram asks.
	maxRetries = 5
)

// A Bot serves one workspace, by long polling.
type Bot struct {
	Live       *control.Live
	Log        *slog.Logger
	Token, URL string
	// Pace is the pause between two messages to one chat. By default it is Telegram's: a second.
	Pace time.Duration

	api      *bot.Bot
	problems *servicelog.Logger

	mu sync.Mutex
	// free is when each chat may next be written to.
	free map[int64]time.Time
}

// Run works until the context ends. Trouble with Telegram is logged, and never stops the daemon.
func (b *Bot) Run(ctx context.Context) {
	b.free = map[int64]time.Time{}
	b.problems = servicelog.New(b.Log)
	b.problems.Repeat = 10 * time.Minute
	if b.Pace == 0 {
		b.Pace = time.Second
	}
	options := []bot.Option{
		bot.WithSkipGetMe(), bot.WithNotAsyncHandlers(), bot.WithErrorsHandler(b.complain),
		bot.WithAllowedUpdates(bot.AllowedUpdates{"message", "callback_query"}),
		bot.WithDefaultHandler(func(ctx context.Context, _ *bot.Bot, u *models.Update) { b.hear(ctx, u) }),
	}
	if b.URL != "" {
		options = append(options, bot.WithServerURL(strings.TrimSuffix(b.URL, "/")))
	}
	var err error
	b.api, err = bot.New(b.Token, options...)
	if err != nil {
		b.complain(err)
		return
	}
	var loops sync.WaitGroup
	loops.Go(func() { b.offerCommands(ctx) })
	loops.Go(func() { b.announce(ctx) })
	b.api.Start(ctx)
	loops.Wait()
}

// complain logs an error without the token, which is in every URL.
func (b *Bot) complain(err error) {
	text, hint := strings.ReplaceAll(err.Error(), b.Token, "***"), "it is tried again"
	switch {
	case errors.Is(err, context.Canceled):
		return
	case errors.Is(err, bot.ErrorConflict):
		hint = "another program takes this bot's updates, or it has a webhook; give " + TokenVariable + " to one daemon only"
	case errors.Is(err, bot.ErrorUnauthorized), errors.Is(err, bot.ErrorNotFound):
		hint = "check " + TokenVariable + " against what @BotFather gave"
	case errors.Is(err, bot.ErrorForbidden), errors.Is(err, bot.ErrorBadRequest):
		hint = "each person must open a chat with the bot, and press Start"
	}
	b.warn(hint, "Telegram cannot be used", "error", text, "hint", hint)
}

// warn logs each kind of trouble once in a while, however often it comes.
func (b *Bot) warn(kind, message string, attrs ...any) {
	b.problems.Add("telegram", servicelog.Problem{Key: kind, Level: slog.LevelWarn, Message: message, Attrs: attrs})
}

// A note is a message to send. It is never given a parse mode, so all in it stays text.
type note struct {
	text    string
	buttons [][]models.InlineKeyboardButton
	// asks opens the reply box.
	asks bool
}

func (b *Bot) send(ctx context.Context, chat int64, n note) (err error) {
	params := &bot.SendMessageParams{
		ChatID: chat, Text: cut(n.text, maxText), LinkPreviewOptions: &models.LinkPreviewOptions{IsDisabled: new(true)},
	}
	if n.asks {
		params.ReplyMarkup = models.ForceReply{ForceReply: true}
	} else if len(n.buttons) > 0 {
		params.ReplyMarkup = models.InlineKeyboardMarkup{InlineKeyboard: n.buttons}
	}
	var pause time.Duration
	for range maxRetries {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(b.slot(chat, pause))):
		}
		_, err = b.api.SendMessage(ctx, params)
		flood, ok := errors.AsType[*bot.TooManyRequestsError](err)
		if !ok {
			break
		}
		pause = time.Duration(flood.RetryAfter) * time.Second
	}
	if err != nil {
		b.complain(fmt.Errorf("write to chat %d: %w", chat, err))
	}
	return err
}

// slot books the next moment at which a chat may be written to, after at least a pause.
func (b *Bot) slot(chat int64, pause time.Duration) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	at := time.Now().Add(pause)
	if b.free[chat].After(at) {
		at = b.free[chat]
	}
	b.free[chat] = at.Add(b.Pace)
	if chat < 0 { // a group takes twenty a minute
		b.free[chat] = at.Add(3 * b.Pace)
	}
	return at
}

// cut shortens a text to a number of UTF-16 units. A second message could start with a user's words, and pass for a prompt.
func cut(text string, limit int) string {
	units, end := 0, 0
	for i, r := range text {
		if units < limit {
			end = i
		}
		units += utf16.RuneLen(r)
		if units > limit {
			return text[:end] + "…"
		}
	}
	return text
}
