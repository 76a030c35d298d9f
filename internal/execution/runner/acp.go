package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/runlog"
)

// An acpClient holds one session with a program that speaks the Agent Client Protocol.
type acpClient struct {
	*session
	launch  *launch
	started time.Time
	// incoming carries the program's requests and responses to the connection, which reads them from messages.
	incoming *io.PipeWriter
	messages *io.PipeReader

	// The session's lock guards the rest.
	conn  *acp.Connection
	agent acpAgent
	calls map[acp.ToolCallId]*acpCall
	// refused is set once a permission has been refused in this prompt.
	refused bool
	// marksRequests is set for an agent that reports its usage after each request, and sameRequest while it has not
	// done so since its last call of a tool.
	marksRequests, sameRequest bool
	// totals are the responses' figures for usage, which not every agent gives.
	totals []*acp.Usage
}

func newACPClient(s *session, l *launch) driver {
	c := &acpClient{session: s, launch: l, started: time.Now(), calls: map[acp.ToolCallId]*acpCall{}}
	c.messages, c.incoming = io.Pipe()
	c.starting = true
	return driver{event: c.receive, complaint: c.complain, converse: c.converse, finish: c.finish}
}

// receive reads updates itself, since the connection closes when a fast stream fills its queue of them.
func (c *acpClient) receive(line []byte) (keep bool) {
	var message struct {
		Method string
		Params json.RawMessage
	}
	_ = json.Unmarshal(line, &message) // a field of another shape is left empty
	if message.Method == acp.ClientMethodSessionUpdate {
		if c.starting && c.job.resumes() != "" { // an agent replays the session that it loads
			return false
		}
		var notification acp.SessionNotification
		err := json.Unmarshal(message.Params, &notification)
		return err != nil || c.update(notification.Update) // a later version of the protocol may have more updates
	}
	_, _ = c.incoming.Write(append(slices.Clip(line), '\n')) // it fails once the conversation is over
	return true
}

func (c *acpClient) converse(ctx context.Context, stdin io.Writer) {
	conn := acp.NewConnection(c.serve, quietWriter{stdin}, c.messages)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	defer c.messages.Close()
	go func() {
		<-conn.Done()
		c.messages.Close() // or receive would wait for a reader that has gone
	}()
	id, err := c.open(ctx, conn)
	if err == nil {
		err = c.prompt(ctx, conn, id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flush()
	refusal, refused := errors.AsType[*acp.RequestError](err)
	switch {
	case err == nil, ctx.Err() != nil: // how the process ended says more
	case refused:
		c.failWith(refusal)
	default:
		c.failure = err
	}
}

// A quietWriter hides the error of writing to a process that has ended. How it ended says more.
type quietWriter struct{ io.Writer }

func (w quietWriter) Write(data []byte) (int, error) {
	_, _ = w.Writer.Write(data)
	return len(data), nil
}

// acpAuthRequired is the protocol's code for an agent with no login.
const acpAuthRequired = -32000

func (c *acpClient) failWith(err *acp.RequestError) {
	status := 0
	switch {
	case err.Code == acpAuthRequired:
		status = 401
	case err.Code >= 400 && err.Code < 500: // gemini's is an HTTP status, with 500 for any error that has none
		status = err.Code
	}
	if len(c.calls) == 0 && strings.Contains(err.Message, strings.TrimSpace(c.Text)) {
		c.replied = false // claude's adapter sends the error as a message too
	}
	c.fail(status, strings.TrimSpace(err.Message+" "+string(err.Data)))
}

// acpSession is the response that opens a session, with the list of models that came before the options of a session.
type acpSession struct {
	SessionID     acp.SessionId
	Modes         acp.SessionModeState
	ConfigOptions []struct {
		ID, Category string
		CurrentValue json.RawMessage
	}
	Models struct{ CurrentModelID string }
}

// open starts or continues a session in the attempt's folder, with the job's MCP server, mode and model.
func (c *acpClient) open(ctx context.Context, conn *acp.Connection) (acp.SessionId, error) {
	hello, err := acp.SendRequest[acp.InitializeResponse](conn, ctx, acp.AgentMethodInitialize, acp.InitializeRequest{
		ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: "mision", Version: "1"},
		ClientCapabilities: acp.ClientCapabilities{
			Session: &acp.ClientSessionCapabilities{Notices: &acp.NoticeCapabilities{}}, Meta: wantsTypedFailures,
		},
	})
	if err != nil {
		return "", err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return "", fail(c.job.Partner, c.job.Model, Missing, otherACPVersion(hello.ProtocolVersion))
	}
	if hello.AgentInfo != nil {
		c.mu.Lock()
		c.conn = conn
		c.agent = acpAgents()[hello.AgentInfo.Name]
		c.agent.transcript.begin(c.launch)
		c.mu.Unlock()
	}
	opened, err := c.requestSession(ctx, conn, hello.AgentCapabilities)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	c.identify(string(opened.SessionID))
	c.mu.Unlock()
	if mode := c.mode(opened.Modes); mode != opened.Modes.CurrentModeId {
		err := conn.SendRequestNoResult(ctx, acp.AgentMethodSessionSetMode,
			acp.SetSessionModeRequest{SessionId: opened.SessionID, ModeId: mode})
		if err != nil {
			return "", err
		}
	}
	return opened.SessionID, c.chooseModel(ctx, conn, opened)
}

// requestSession asks for a new session, or for the one that the job continues.
func (c *acpClient) requestSession(
	ctx context.Context, conn *acp.Connection, can acp.AgentCapabilities,
) (acpSession, error) {
	id := acp.SessionId(c.job.resumes())
	method := acp.AgentMethodSessionLoad
	switch {
	case id == "":
		return acp.SendRequest[acpSession](conn, ctx, acp.AgentMethodSessionNew,
			acp.NewSessionRequest{Cwd: c.job.Dir, McpServers: c.mcpServers()})
	case can.SessionCapabilities.Resume != nil: // it takes the same request, and replays nothing
		method = acp.AgentMethodSessionResume
	case !can.LoadSession:
		return acpSession{}, errors.New("it cannot load a session")
	}
	opened, err := acp.SendRequest[acpSession](conn, ctx, method,
		acp.LoadSessionRequest{SessionId: id, Cwd: c.job.Dir, McpServers: c.mcpServers()})
	opened.SessionID = id
	return opened, err
}

func (c *acpClient) mcpServers() []acp.McpServer {
	if len(c.job.MCP) == 0 {
		return []acp.McpServer{}
	}
	server := &acp.McpServerStdio{Name: mcpName, Command: c.job.MCP[0], Args: c.job.MCP[1:]}
	for _, name := range c.launch.variableNames() {
		if value := c.launch.variable(name); value != "" {
			server.Env = append(server.Env, acp.EnvVariable{Name: name, Value: value})
		}
	}
	return []acp.McpServer{{Stdio: server}}
}

// mode is the first that the agent has of those that suit the job. In "default" and "read-only", agents ask first.
func (c *acpClient) mode(modes acp.SessionModeState) acp.SessionModeId {
	g := c.job.grant()
	suitable := []acp.SessionModeId{"default", "read-only"}
	switch {
	case c.job.Sandbox != nil && g.has(canShell):
		suitable = slices.Insert(suitable, 1, "agent-full-access", "workspace-write")
	case g.edits():
		suitable = slices.Insert(suitable, 1, "workspace-write")
	}
	for _, id := range suitable {
		if slices.ContainsFunc(modes.AvailableModes, func(mode acp.SessionMode) bool { return mode.Id == id }) {
			return id
		}
	}
	return modes.CurrentModeId
}

// chooseModel fails rather than let another model than the job's do the work.
func (c *acpClient) chooseModel(ctx context.Context, conn *acp.Connection, opened acpSession) error {
	current, method := opened.Models.CurrentModelID, "session/set_model"
	params := map[string]string{"sessionId": string(opened.SessionID), "modelId": c.job.Model}
	for _, option := range opened.ConfigOptions {
		if option.Category == "model" {
			current, _ = jsonText(option.CurrentValue)
			method = acp.AgentMethodSessionSetConfigOption
			params = map[string]string{"sessionId": string(opened.SessionID), "configId": option.ID, "value": c.job.Model}
			break
		}
	}
	c.mu.Lock()
	c.Model = cmp.Or(c.job.Model, current)
	c.mu.Unlock()
	if c.job.Model == "" || c.job.Model == current {
		return nil
	}
	if err := conn.SendRequestNoResult(ctx, method, params); err != nil {
		return fail(c.job.Partner, c.job.Model, Model, i18n.Raw(err.Error()))
	}
	return nil
}

// maxNudges bounds how often an agent that stops at a refusal is told to go on.
const maxNudges = 5

// prompt gives the agent the task, and waits for its answer.
func (c *acpClient) prompt(ctx context.Context, conn *acp.Connection, id acp.SessionId) error {
	text := c.launch.stdin
	for nudges := 0; ; nudges++ {
		c.mu.Lock()
		c.flush()
		c.Text, c.logged, c.refused = "", 0, false
		c.starting = false
		c.mu.Unlock()
		response, err := acp.SendRequest[acp.PromptResponse](conn, ctx, acp.AgentMethodSessionPrompt,
			acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(text)}})
		if err != nil {
			return err
		}
		if c.takeResponse(response, nudges < maxNudges) {
			return nil
		}
		text = c.job.refusal()
	}
}

// takeResponse records how a prompt ended, and reports whether the run is over. Some agents stop at a refusal,
// to hear what the person wants instead.
func (c *acpClient) takeResponse(response acp.PromptResponse, mayNudge bool) (over bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.totals = append(c.totals, response.Usage)
	reason, answered := response.StopReason, strings.TrimSpace(c.Text) != ""
	failure := typedFailureIn(response.Meta)
	switch {
	case failure.Severity == "error":
		c.fail(0, failure.String())
	case c.refused && mayNudge && (reason == acp.StopReasonCancelled || reason == acp.StopReasonEndTurn && !answered):
		return false
	case reason == acp.StopReasonEndTurn && !answered:
		c.failure = i18n.Errorf("it ended without an answer")
	case reason == acp.StopReasonMaxTurnRequests:
		c.failure = i18n.Errorf("it stopped itself, at a loop or at its own limit of requests")
	default:
		c.endReply(string(reason))
	}
	return true
}

// finish sums the usage once the process has ended.
func (c *acpClient) finish(ctx context.Context) {
	c.agent.transcript.end(c.launch)
	if c.Usage.CostUSD > 0 { // it is that of the whole session, and no tokens have been added yet
		c.Usage = c.job.Conversation.sinceLastTotals(c.Usage)
	}
	// Agents differ on whether their figures are of the whole prompt or of its last request.
	c.Usage.Known = c.finished && (c.agent.countsEveryRequest || len(c.calls) == 0)
	for _, total := range c.totals {
		if total == nil {
			c.Usage.Known = false
			continue
		}
		c.Usage.Add(acpUsage(total))
	}
	if c.agent.finish != nil {
		c.agent.finish(ctx, c)
	}
	if c.finished && !c.Usage.Known {
		c.job.note(
			runlog.WarningMark,
			"it may not have reported all its tokens, so the run counts as at least its reservation",
		)
	}
}

// acpUsage tells from the total whether the agent counts cached input and thinking apart.
func acpUsage(u *acp.Usage) Usage {
	in, cached := u.InputTokens, orZero(u.CachedReadTokens)
	if apart := in + cached + orZero(u.CachedWriteTokens); apart+u.OutputTokens <= u.TotalTokens || cached > in {
		in = apart
	}
	return Usage{TokensIn: in, TokensCached: cached, TokensOut: max(u.OutputTokens, u.TotalTokens-in)}
}

// acpNoise matches the lines of stderr that would only fill a run's log: stack traces, and the known agents' chatter.
var acpNoise = document.Pattern(`^(at |}$|Unexpected case: |\[STARTUP\]|Ripgrep is not|The 'metricReader'|` +
	`shutdown may only|A shutdown Logger)|The agent is shutting down`)

func (c *acpClient) complain(line string) (keep bool) {
	switch {
	case acpNoise().MatchString(line):
		return false
	case c.agent.complaint != nil:
		return c.agent.complaint(c.session, line)
	default:
		return c.session.complain(line)
	}
}
