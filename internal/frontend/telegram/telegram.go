// Package telegram is the Telegram front end: a bot that takes commands from the people of a workspace, and
// notifies them.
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
	// maxRetries is how many times a message is tried while Telegram limits the rate.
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
	// nextSend is when each chat may next be written to.
	nextSend map[int64]time.Time
}

// Run works until the context ends. An error from Telegram is logged, and never stops the daemon.
func (b *Bot) Run(ctx context.Context) {
	b.nextSend = map[int64]time.Time{}
	b.problems = servicelog.New(b.Log)
	b.problems.Repeat = 10 * time.Minute
	if b.Pace == 0 {
		b.Pace = time.Second
	}
	options := []bot.Option{
		bot.WithSkipGetMe(), bot.WithNotAsyncHandlers(), bot.WithErrorsHandler(b.logError),
		bot.WithAllowedUpdates(bot.AllowedUpdates{"message", "callback_query"}),
		bot.WithDefaultHandler(func(ctx context.Context, _ *bot.Bot, u *models.Update) { b.handleUpdate(ctx, u) }),
	}
	if b.URL != "" {
		options = append(options, bot.WithServerURL(strings.TrimSuffix(b.URL, "/")))
	}
	var err error
	b.api, err = bot.New(b.Token, options...)
	if err != nil {
		b.logError(err)
		return
	}
	var loops sync.WaitGroup
	loops.Go(func() { b.registerCommands(ctx) })
	loops.Go(func() { b.notifyLoop(ctx) })
	b.api.Start(ctx)
	loops.Wait()
}

// logError logs an error without the token, which is in every URL.
func (b *Bot) logError(err error) {
	text := strings.ReplaceAll(err.Error(), b.Token, "***")
	hint := "it is tried again"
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

// warn logs a problem, and repeats each kind at most every ten minutes.
func (b *Bot) warn(kind, message string, attrs ...any) {
	b.problems.Add("telegram", servicelog.Problem{Key: kind, Level: slog.LevelWarn, Message: message, Attrs: attrs})
}

// An outgoing is a message to send. It has no parse mode, so users' words in it are never read as markup.
type outgoing struct {
	text    string
	buttons [][]models.InlineKeyboardButton
	// forceReply opens the reply box.
	forceReply bool
}

func (b *Bot) send(ctx context.Context, chat int64, out outgoing) (err error) {
	params := &bot.SendMessageParams{
		ChatID: chat, Text: truncate(out.text, maxText),
		LinkPreviewOptions: &models.LinkPreviewOptions{IsDisabled: new(true)},
	}
	if out.forceReply {
		params.ReplyMarkup = models.ForceReply{ForceReply: true}
	} else if len(out.buttons) > 0 {
		params.ReplyMarkup = models.InlineKeyboardMarkup{InlineKeyboard: out.buttons}
	}
	var pause time.Duration
	for range maxRetries {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(b.reserveSlot(chat, pause))):
		}
		_, err = b.api.SendMessage(ctx, params)
		rateLimit, ok := errors.AsType[*bot.TooManyRequestsError](err)
		if !ok {
			break
		}
		pause = time.Duration(rateLimit.RetryAfter) * time.Second
	}
	if err != nil {
		b.logError(fmt.Errorf("write to chat %d: %w", chat, err))
	}
	return err
}

// reserveSlot returns the next time at which a chat may be written to, at least pause from now.
func (b *Bot) reserveSlot(chat int64, pause time.Duration) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	at := time.Now().Add(pause)
	if b.nextSend[chat].After(at) {
		at = b.nextSend[chat]
	}
	b.nextSend[chat] = at.Add(b.Pace)
	if chat < 0 { // a group is limited to twenty messages a minute
		b.nextSend[chat] = at.Add(3 * b.Pace)
	}
	return at
}

// truncate shortens a text to a number of UTF-16 units. A long text is not split, since the second message could start
// with a user's words and be taken for a prompt.
func truncate(text string, limit int) string {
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
