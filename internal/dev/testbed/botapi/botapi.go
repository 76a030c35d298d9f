// Package botapi stands in for Telegram in tests. It follows the Bot API's documentation, and fails a test that breaks its limits.
package botapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"

	"control-mision/internal/dev/testbed"
)

// Token is the only bot token that the server accepts, and Username is that bot's.
const (
	Token    = "42:not-a-real-secret"
	Username = "a_bot"
	botID    = 42
)

// A Message is one that the bot sent.
type Message struct {
	Chat int64
	// Topic is its message_thread_id, or zero.
	Topic   int
	Text    string
	Buttons []models.InlineKeyboardButton
	// Asks is set if it opens the reply box.
	Asks bool
	At   time.Time
}

// A Server listens on loopback until its test ends.
type Server struct {
	URL string
	t   testing.TB

	mu      sync.Mutex
	updates []models.Update
	last    int64
	sent    []Message
	awaited int
	// failures are the codes with which each method fails next.
	failures map[string][]int
}

// Start starts a server.
func Start(t testing.TB) *Server {
	s := &Server{t: t, failures: map[string][]int{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.URL = server.URL
	return s
}

// Fail makes the next calls of a method fail. A 429 asks for a pause of a second.
func (s *Server) Fail(method string, codes ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[method] = append(s.failures[method], codes...)
}

// Deliver queues an update under a new update id. Its message or press keeps the id that it has, if any.
func (s *Server) Deliver(u models.Update) models.Update {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last++
	u.ID = s.last
	if u.Message != nil && u.Message.ID == 0 {
		u.Message.ID = int(s.last)
	} else if u.CallbackQuery != nil && u.CallbackQuery.ID == "" {
		u.CallbackQuery.ID = strconv.FormatInt(s.last, 10)
	}
	s.updates = append(s.updates, u)
	return u
}

// Private builds a message that a user sends to the bot in a private chat.
func Private(user int64, text string) *models.Message {
	return &models.Message{
		Date: 1, From: &models.User{ID: user}, Chat: models.Chat{ID: user, Type: models.ChatTypePrivate}, Text: text,
	}
}

// Say sends a user's message to the bot.
func (s *Server) Say(user int64, text string) models.Update {
	return s.Deliver(models.Update{Message: Private(user, text)})
}

// Reply answers one of the bot's messages.
func (s *Server) Reply(to Message, text string) models.Update {
	m := Private(to.Chat, text)
	m.ReplyToMessage = Private(botID, to.Text)
	return s.Deliver(models.Update{Message: m})
}

// Press presses the button whose label starts with a text.
func (s *Server) Press(on Message, label string) models.Update {
	s.t.Helper()
	i := slices.IndexFunc(on.Buttons, func(b models.InlineKeyboardButton) bool { return strings.HasPrefix(b.Text, label) })
	if i < 0 {
		s.t.Fatalf("no button %q on %+v", label, on)
	}
	return s.Deliver(models.Update{CallbackQuery: &models.CallbackQuery{
		From: models.User{ID: on.Chat}, Data: on.Buttons[i].CallbackData,
		Message: models.MaybeInaccessibleMessage{Message: Private(on.Chat, on.Text)},
	}})
}

// Sent returns all that the bot has sent.
func (s *Server) Sent() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

// Await returns the next message that has a text, passing over any others.
func (s *Server) Await(text string) (m Message) {
	s.t.Helper()
	testbed.Eventually(s.t, "the bot to say "+text, func() bool {
		for sent := s.Sent(); s.awaited < len(sent); {
			m = sent[s.awaited]
			s.awaited++
			if strings.Contains(m.Text, text) {
				return true
			}
		}
		return false
	})
	return m
}

// AwaitConfirmed waits until the bot has confirmed every update, so that none comes again after a restart.
func (s *Server) AwaitConfirmed() {
	s.t.Helper()
	testbed.Eventually(s.t, "the updates to be confirmed", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.updates) == 0
	})
}

func writeError(w http.ResponseWriter, code int) {
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"ok":false,"error_code":%d,"description":%q,"parameters":{"retry_after":1}}`,
		code, http.StatusText(code))
}

func writeResult[T any](w http.ResponseWriter, result T) {
	data, _ := json.Marshal(result)
	_, _ = fmt.Fprintf(w, `{"ok":true,"result":%s}`, data)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	method, known := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/")
	s.mu.Lock()
	failures := s.failures[method]
	s.failures[method] = failures[min(1, len(failures)):]
	s.mu.Unlock()
	switch {
	case !known:
		writeError(w, http.StatusUnauthorized)
	case len(failures) > 0:
		writeError(w, failures[0])
	case method == "getMe":
		writeResult(w, models.User{ID: botID, IsBot: true, Username: Username})
	case method == "getUpdates":
		s.poll(w, r)
	case method == "sendMessage":
		s.receiveMessage(w, r)
	case method == "answerCallbackQuery", method == "setMyCommands":
		writeResult(w, true)
	default:
		s.t.Errorf("the bot called %s", method)
		writeError(w, http.StatusNotFound)
	}
}

// poll serves getUpdates: it drops the updates before the offset, and waits for newer ones.
func (s *Server) poll(w http.ResponseWriter, r *http.Request) {
	offset, _ := strconv.ParseInt(r.FormValue("offset"), 10, 64)
	if timeout, _ := strconv.Atoi(r.FormValue("timeout")); timeout < 1 {
		s.t.Error("the poll is not a long one")
	}
	for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
		s.mu.Lock()
		s.updates = slices.DeleteFunc(s.updates, func(u models.Update) bool { return u.ID < offset })
		updates := slices.Clone(s.updates)
		s.mu.Unlock()
		if len(updates) > 0 {
			writeResult(w, updates)
			return
		}
	}
}

func (s *Server) receiveMessage(w http.ResponseWriter, r *http.Request) {
	var markup struct {
		models.InlineKeyboardMarkup
		Asks bool `json:"force_reply"`
	}
	_ = json.Unmarshal([]byte(r.FormValue("reply_markup")), &markup) // most messages have none
	chat, _ := strconv.ParseInt(r.FormValue("chat_id"), 10, 64)
	topic, _ := strconv.Atoi(r.FormValue("message_thread_id"))
	m := Message{
		Chat: chat, Topic: topic, Text: r.FormValue("text"),
		Buttons: slices.Concat(markup.InlineKeyboard...), Asks: markup.Asks, At: time.Now(),
	}
	length := len(utf16.Encode([]rune(m.Text)))
	if length == 0 || length > 4096 || len(m.Buttons) > 100 || r.FormValue("parse_mode") != "" ||
		slices.ContainsFunc(m.Buttons, func(b models.InlineKeyboardButton) bool {
			return b.Text == "" || len(b.CallbackData) > 64
		}) {
		s.t.Errorf("Telegram would refuse or reinterpret %+v", m)
		writeError(w, http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, m)
	writeResult(w, models.Message{ID: len(s.sent), Date: 1, Chat: models.Chat{ID: chat}, Text: m.Text})
}
