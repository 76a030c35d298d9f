package telegram

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-telegram/bot/models"

	templates "control-mision"
	"control-mision/internal/core/command"
	"control-mision/internal/core/live"
	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/botapi"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const (
	luis, marta, stranger = 1001, 1002, 666
	pace                  = 20 * time.Millisecond
	configFile            = "control-mision/config.yaml"
)

// A chat is a workspace with two people on Telegram, and its bot.
type chat struct {
	*botapi.Server
	t    *testing.T
	dir  *testbed.Dir
	core *state.Store
	stop func()

	mu  sync.Mutex
	log strings.Builder
}

func newChat(t *testing.T) *chat {
	t.Helper()
	c := newChatWithNoBot(t)
	c.start(c.URL)
	return c
}

func newChatWithNoBot(t *testing.T) *chat {
	t.Helper()
	t.Parallel()
	c := &chat{Server: botapi.Start(t), t: t, dir: testbed.NewDir(t)}
	_, err := setup.Init(t.Context(), setup.Setup{Dir: c.dir.Root, Templates: templates.Files})
	testbed.Must(t, err)
	c.dir.Write(configFile,
		"format: 1\nlanguage: en\nbudget: {tokens: 1000}\npeople: {luis: {telegram: 1001}, marta: {telegram: 1002}}\n")
	c.dir.Commit("Add the people")
	c.core, err = state.Open(c.dir.Root)
	testbed.Must(t, err)
	t.Cleanup(c.core.Close)
	s, err := c.core.Read(t.Context())
	testbed.Must(t, err)
	testbed.Must(t, txn.Trust(t.Context(), c.core, state.Caller{}, s.Untrusted()))
	return c
}

func (c *chat) start(url string) {
	live, err := live.Follow(c.core)
	testbed.Must(c.t, err)
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		(&Bot{Live: live, Log: slog.New(slog.NewTextHandler(c, nil)), Token: botapi.Token, URL: url, Pace: pace}).Run(ctx)
		live.Stop()
	})
	c.stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(c.stop)
}

func (c *chat) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.Write(data)
}

func (c *chat) logs(text string) string {
	c.t.Helper()
	var log string
	testbed.Eventually(c.t, "the log to say "+text, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		log = c.log.String()
		return strings.Contains(log, text)
	})
	return log
}

func (c *chat) do(request command.Request) string {
	c.t.Helper()
	receipt, err := command.Do(c.t.Context(), c.core, request)
	testbed.Must(c.t, err)
	if receipt.Message != nil {
		return string(receipt.Message.ID)
	}
	return string(receipt.Mission.ID)
}

func (c *chat) quick(name string) string {
	return c.do(command.Request{
		Verb: command.DoCreate, Caller: state.As("luis"),
		Draft: command.Draft{Name: name, Workflow: "rapido", Approve: true},
	})
}

func (c *chat) wantLast(subject, actor string) {
	c.t.Helper()
	if log := c.dir.Git("log", "--format=%s by %an"); !strings.Contains(log, subject+" by "+actor) {
		c.t.Fatalf("no %q by %s in:\n%s", subject, actor, log)
	}
}

func (c *chat) count(text string) int {
	return len(slices.DeleteFunc(c.Sent(), func(m botapi.Message) bool { return !strings.Contains(m.Text, text) }))
}

func TestAMessageIsAMission(t *testing.T) {
	c := newChat(t)
	c.Say(luis, "<b>Pagos</b> *ya*\nEl texto,\nen dos líneas.")
	card := c.Await("⚪ <b>Pagos</b> *ya*")
	if file := c.dir.Git("show", "--format=", "HEAD"); !strings.Contains(file, "+El texto,\n+en dos líneas.") {
		t.Fatalf("the body is not in:\n%s", file)
	}
	c.Press(card, "Approve")
	c.Await("in_progress")
	c.wantLast("pending → in_progress", "luis")
	c.Press(card, "Approve")
	c.Await("is in_progress")
	c.Say(marta, "/lista@a_bot PAGOS")
	c.Press(c.Await("0/6"), "<b>Pagos")
	c.Await("diseno · bulma")
	c.Say(marta, "/status")
	c.Await("in_progress: 1")
}

func TestARepeatedUpdateActsOnce(t *testing.T) {
	c := newChat(t)
	update := c.Say(luis, "Una sola vez")
	c.Await("Done")
	head := c.dir.Git("rev-parse", "HEAD")
	c.stop()
	testbed.Must(t, os.RemoveAll(c.dir.Path(".git/mision")))
	c.start(c.URL)
	c.Deliver(update)
	c.Await("That was done already")
	if c.dir.Git("rev-parse", "HEAD") != head {
		t.Fatal("the repeat made a commit")
	}
}

func TestOnlyTrustedPeopleAreHeard(t *testing.T) {
	c := newChat(t)
	c.Say(stranger, "Intrusa")
	c.logs("ignored the Telegram user 666")
	forwarded := inGroup("/approve nada")
	forwarded.ForwardOrigin = &models.MessageOrigin{
		Type: models.MessageOriginTypeHiddenUser, MessageOriginHiddenUser: &models.MessageOriginHiddenUser{},
	}
	c.Deliver(models.Update{Message: inGroup("Charla de grupo")})
	c.Deliver(models.Update{Message: forwarded})
	c.Say(luis, "/list")
	c.Await("There are none")
	if len(c.Sent()) != 1 {
		t.Fatalf("the bot said %+v", c.Sent())
	}

	c.AwaitConfirmed()
	c.stop()
	c.dir.Edit(configFile, "1002", "777")
	c.dir.Commit("Change an account")
	c.start(c.URL)
	c.Say(777, "Todavía no")
	c.logs("ignored the Telegram user 777")
	if len(c.Sent()) != 1 {
		t.Fatalf("the bot said %+v", c.Sent())
	}
}

const group = -5

// inGroup builds a message that luis writes in a group.
func inGroup(text string) *models.Message {
	m := botapi.Private(luis, text)
	m.Chat = models.Chat{ID: group, Type: models.ChatTypeSupergroup}
	return m
}

func inTopic(m *models.Message, topic int) *models.Message {
	m.IsTopicMessage, m.MessageThreadID = true, topic
	m.ReplyToMessage = &models.Message{ID: topic, Date: 1, ForumTopicCreated: &models.ForumTopicCreated{Name: "Ops"}}
	return m
}

func TestACommandForAnotherBotIsNotObeyed(t *testing.T) {
	c := newChatWithNoBot(t)
	c.Fail("getMe", http.StatusBadGateway, http.StatusBadGateway) // no command is lost while the name is unknown
	c.Deliver(models.Update{Message: inGroup("/new@another_bot Ajena")})
	c.Deliver(models.Update{Message: inGroup("/new@" + strings.ToUpper(botapi.Username) + " Propia")})
	c.Deliver(models.Update{Message: inGroup("/new Escribir a luis@example.com")})
	c.Say(luis, "/new@another_bot Ajena")
	c.start(c.URL)
	c.Await("Propia")
	c.Await("Escribir a")
	if help := c.Await("/approve ID"); help.Chat != luis || len(c.Sent()) != 3 {
		t.Errorf("the bot said %+v", c.Sent())
	}
	if log := c.dir.Git("log", "--name-only"); strings.Contains(log, "ajena") || !strings.Contains(log, "propia") {
		t.Errorf("the history is:\n%s", log)
	}
}

func TestAnAnswerStaysInItsTopic(t *testing.T) {
	c := newChat(t)
	await := func(text string, chat int64, topic int) botapi.Message {
		t.Helper()
		m := c.Await(text)
		if m.Chat != chat || m.Topic != topic {
			t.Fatalf("%q went to chat %d, topic %d; want %d, %d", text, m.Chat, m.Topic, chat, topic)
		}
		return m
	}
	c.Deliver(models.Update{Message: inTopic(inGroup("/new Pagos"), 7)})
	card := await("Pagos", group, 7)
	c.Deliver(models.Update{CallbackQuery: &models.CallbackQuery{
		From: models.User{ID: luis}, Data: card.Buttons[0].CallbackData,
		Message: models.MaybeInaccessibleMessage{Message: inTopic(inGroup(card.Text), 7)},
	}})
	await("in_progress", group, 7)

	replyOutsideTopics := inGroup("/inbox")
	replyOutsideTopics.MessageThreadID = 8
	c.Deliver(models.Update{Message: replyOutsideTopics})
	await("No question", group, 0)

	c.Deliver(models.Update{Message: inTopic(botapi.Private(luis, "Cobros"), 9)})
	await("Cobros", luis, 9)
}

func TestAnnouncements(t *testing.T) {
	c := newChat(t)
	// The id is too long for a button.
	id := c.quick("Una misión con un nombre que no cabe en un botón")
	c.do(command.Request{
		Verb: command.DoAdd, Target: id, Subtasks: []mission.Subtask{{ID: "una-subtarea-con-un-id-largo", Name: "Otra"}},
	})
	c.do(command.Request{Verb: command.DoBlock, Caller: state.As("rocket"), Target: id + "/una-", Text: "Falta acceso"})
	blocked := c.Await("Falta acceso")
	c.do(command.Request{
		Verb: command.DoSet, Target: id, Values: []command.KeyValue{{Key: "deadline", Value: "2020-01-01"}},
	})
	c.Await("Overdue")
	testbed.Eventually(t, "the record of both", func() bool {
		var record map[int64]notified
		data, _ := os.ReadFile(c.dir.Path(".git/mision/telegram.json"))
		return json.Unmarshal(data, &record) == nil && len(record[luis].Active) == 2
	})

	c.stop()
	c.do(command.Request{
		Verb: command.DoSend, Caller: state.As("rocket"), Message: message.Message{To: "luis", Body: "¿Cuál?"},
	})
	c.start(c.URL)
	c.Press(c.Await("¿Cuál?"), "Reply")
	c.Reply(c.Await("✍"), "Esa")
	c.Await("the answer went to rocket")
	c.wantLast("answer from luis to rocket", "luis")
	if c.count("Falta acceso") != 1 || c.count("Overdue") != 1 {
		t.Fatalf("something was told twice: %+v", c.Sent())
	}

	c.Press(blocked, "Resolve")
	c.Reply(c.Await("✍ /resolve"), "Ya lo tienes")
	c.Await("Done")
	c.wantLast("id-largo: blocked → pending", "luis")
	c.do(command.Request{Verb: command.DoCancel, Target: id + "/una-"})
	c.do(command.Request{Verb: command.DoDone, Target: id + "/tarea", Text: "Hecho"})
	c.Await("Completed: Una misión")
	if slices.ContainsFunc(c.Sent(), func(m botapi.Message) bool { return m.Chat != luis }) {
		t.Fatal("what was for luis went to others")
	}
	c.dir.Git("commit", "--quiet", "--allow-empty", "--message",
		"Spend\n\nEvent: usage\nRun: r1\nPartner: claude\nTokens-In: 600")
	testbed.Eventually(t, "both to hear of the zone", func() bool { return c.count("from zone 1 to zone 3: 60%") == 2 })
}

func TestLimits(t *testing.T) {
	c := newChat(t)
	id, many := c.quick("Larga"), []mission.Subtask{}
	for range 40 {
		many = append(many, mission.Subtask{Name: strings.Repeat("palabra ", 20), Assignee: strings.Repeat("𝔫", 90)})
	}
	c.do(command.Request{Verb: command.DoAdd, Target: id, Subtasks: many})
	c.Fail("sendMessage", http.StatusTooManyRequests)
	asked := time.Now()
	c.Say(luis, "/show "+id)
	if m := c.Await("Larga"); !strings.HasSuffix(m.Text, "…") || m.At.Sub(asked) < time.Second {
		t.Fatalf("sent after %s, ending in %q", m.At.Sub(asked), m.Text[len(m.Text)-20:])
	}
	asked = time.Now()
	for range 5 {
		c.Say(luis, "/inbox")
	}
	testbed.Eventually(t, "five answers", func() bool { return c.count("No question") == 5 })
	if took := time.Since(asked); took < 4*pace {
		t.Fatalf("five messages took only %s", took)
	}
}

func TestTroubleIsLoggedWithoutTheToken(t *testing.T) {
	c := newChatWithNoBot(t) // the last poll of a stopped one could take the failure
	c.Fail("getUpdates", http.StatusConflict)
	c.start(c.URL)
	c.logs("one daemon only")
	c.Say(luis, "/help")
	c.Await("/approve ID")
	c.stop()
	c.start(c.URL + "/%zz")
	if log := c.logs("invalid URL"); strings.Contains(log, "not-a-real-secret") {
		t.Fatalf("the token is in:\n%s", log)
	}
}

func TestASpanishWorkspaceIsToldInSpanish(t *testing.T) {
	c := newChatWithNoBot(t)
	c.dir.Edit(configFile, "language: en", "language: es")
	c.dir.Commit("Speak Spanish")
	id := c.quick("Pagos")
	c.do(command.Request{Verb: command.DoBlock, Caller: state.As("rocket"), Target: id + "/tarea", Text: "try again"})
	c.start(c.URL)
	c.Await("espera a luis, porque ningún agente puede resolverlo: try again")
	c.Say(luis, "/aprobar "+id)
	c.Await("está bloqueada\n→ mira por qué")
	c.dir.Edit("control-mision/proyectos/"+id+"/mision.md", "prioridad: media", "prioridad: rara")
	c.Say(luis, "/resolver "+id)
	c.Await(`prioridad: "rara" no es un valor conocido`)
}
