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

	"control-mision/internal/base/backoff"
	"control-mision/internal/core/live"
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
	Live       *live.Live
	Log        *slog.Logger
	Token, URL string
	// Pace is the pause between two messages to one chat. By default it is Telegram's: a second.
	Pace time.Duration

	api *bot.Bot
	// username is the bot's own, with no "@". It is known before the first update is read.
	username string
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
	b.username, err = b.awaitUsername(ctx)
	if err == nil {
		b.api.Start(ctx)
	}
	loops.Wait()
}

// awaitUsername asks Telegram for the bot's username, until it answers or the context ends. Updates wait at Telegram
// meanwhile, since without it a command for this bot cannot be told from one for another.
func (b *Bot) awaitUsername(ctx context.Context) (string, error) {
	retry := backoff.New(100*time.Millisecond, 10*time.Second)
	for {
		me, err := b.api.GetMe(ctx)
		if err == nil {
			return me.Username, nil
		}
		b.logError(err)
		if err := backoff.Sleep(ctx, max(retry.Next(), retryAfter(err))); err != nil {
			return "", err
		}
	}
}

// retryAfter returns the pause that a rate limit asks for, or zero for any other error.
func retryAfter(err error) time.Duration {
	if rateLimit, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return time.Duration(rateLimit.RetryAfter) * time.Second
	}
	return 0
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

// A destination is a chat and, in one that has topics, one of them. Topic zero is the chat's general one.
type destination struct {
	chat  int64
	topic int
}

// destinationOf returns where a message was written.
func destinationOf(m *models.Message) destination {
	// Outside a topic a reply has a thread id too, which is not one to send to.
	if !m.IsTopicMessage {
		return destination{chat: m.Chat.ID}
	}
	return destination{chat: m.Chat.ID, topic: m.MessageThreadID}
}

func (b *Bot) send(ctx context.Context, to destination, out outgoing) (err error) {
	params := &bot.SendMessageParams{
		ChatID: to.chat, MessageThreadID: to.topic, Text: truncate(out.text, maxText),
		LinkPreviewOptions: &models.LinkPreviewOptions{IsDisabled: new(true)},
	}
	if out.forceReply {
		params.ReplyMarkup = models.ForceReply{ForceReply: true}
	} else if len(out.buttons) > 0 {
		params.ReplyMarkup = models.InlineKeyboardMarkup{InlineKeyboard: out.buttons}
	}
	var pause time.Duration
	for range maxRetries {
		slot := b.reserveSlot(to.chat, pause)
		if err := backoff.Sleep(ctx, time.Until(slot)); err != nil {
			return err
		}
		_, err = b.api.SendMessage(ctx, params)
		if !bot.IsTooManyRequestsError(err) {
			break
		}
		pause = retryAfter(err)
	}
	if err != nil {
		b.logError(fmt.Errorf("write to chat %d: %w", to.chat, err))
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
