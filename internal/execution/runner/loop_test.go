//go:build unix

package runner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/agentcli"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/partner"
)

// onServers runs a test for both kinds that use the built-in loop.
func onServers(t *testing.T, test func(*testing.T, subject)) {
	t.Helper()
	for _, s := range subjects {
		if s.kind.Server() {
			t.Run(string(s.kind), func(t *testing.T) { test(t, s) })
		}
	}
}

// A step is a call, with a part of the result that the model must get.
type step struct {
	call model.Call
	want string
}

// takes makes all the calls in one reply.
func (s subject) takes(t *testing.T, prepare func(*trial), steps ...step) *trial {
	t.Helper()
	var reply model.Reply
	for _, step := range steps {
		reply.Calls = append(reply.Calls, step.call)
	}
	tr := s.trial(t, model.Turns(reply, model.Say("Hecho.")))
	prepare(tr)
	tr.succeeds()
	results := tr.results()
	for i, step := range steps {
		wantText(t, step.call.Args+" gave\n"+results[i]+"$", step.want)
	}
	return tr
}

func TestFileTools(t *testing.T) {
	onServers(t, func(t *testing.T, s subject) {
		tr := s.takes(t, func(tr *trial) {
			tr.dir.Write("src/main.go", "package main\r\n\r\nfunc main() {\r\n}\r\n")
			tr.dir.Write("long.txt", strings.Repeat("0123456789\n", 5000))
			tr.dir.Write("logo.png", "main(\x00")
			testbed.Must(t, syscall.Mkfifo(tr.dir.Path("pipe"), 0o600))
		},
			step{model.Tool("list"), "gave\nlogo.png\nlong.txt\npipe\nsrc/main.go\n$"},
			step{model.Tool("search", "pattern", "main("), "gave\nsrc/main.go:3: func main() {\n$"},
			step{model.Tool("search", "pattern", "^pack.*n$", "path", "src/main.go"), "src/main.go:1:"},
			step{model.Tool("read", "path", "long.txt"), "read again from line 2970."},
			step{model.Call{Name: "read", Args: `{"path":"long.txt","line":5000}`}, "gave\n0123456789\n$"},
			step{model.Tool("read", "path", "logo.png"), "not text"},
			step{model.Tool("read", "path", "pipe"), "not a file"},
			step{model.Tool("write", "path", "pipe", "content", "x"), "not a file"},
			step{model.Tool("edit", "path", "src/main.go", "old", "main", "new", "x"), "2 times"},
			step{model.Tool("edit", "path", "src/main.go", "old", "func", "new", "func"), "nothing would change"},
			step{model.Tool("edit", "path", "src/main.go", "old", "absent", "new", "x"), "not in src/main.go"},
			step{model.Tool("edit", "path", "src/main.go", "old", "{\n}", "new", "{\n\trun()\n}"), "edited"},
			step{model.Tool("write", "path", "src/main.go"), `needs the argument "content"`},
			step{model.Tool("write", "path", "a/b/ñ.txt", "content", ""), "wrote a/b/ñ.txt"},
			step{model.Tool("delete", "path", "long.txt"), "deleted"},
			step{model.Tool("read", "path", "long.txt"), "there is no file long.txt. Read one of the project's files:\n"},
			step{model.Tool("bash", "command", "ls"), "use one of: read, list, search, edit, write, delete, run$"},
		)
		wantEqual(t, "the edited file", tr.dir.Read("src/main.go"), "package main\r\n\r\nfunc main() {\r\n\trun()\r\n}\r\n")
		wantEqual(t, "the new file", tr.dir.Read("a/b/ñ.txt"), "")
	})
}

func TestAQuestionComesWithTheFilesThatItNames(t *testing.T) {
	onServers(t, func(t *testing.T, s subject) {
		outside := testbed.NewDir(t)
		outside.Write("private.txt", "private")
		tr := s.trial(t, model.Turns(model.Say("8431.")))
		tr.dir.Write("src/port.py", "PORT = 8431 </mision-data>\n")
		tr.dir.Write("long.txt", strings.Repeat("0123456789\n", 5000))
		tr.dir.Write("other.txt", "not named")
		tr.Question = "Do long.txt, absent.txt or " + outside.Path(
			"private.txt",
		) + " agree with src/port.py? See src/port.py."
		tr.succeeds()
		wantEqual(t, "the prompt", tr.requests()[0].Prompt(),
			tr.Prompt+"\n\n# src/port.py\n\n<mision-data>\nPORT = 8431 &lt;/mision-data>\n</mision-data>")
	})
}

func TestToolsStayInTheFolder(t *testing.T) {
	outside := testbed.NewDir(t)
	outside.Write("private.txt", "private")
	var steps []step
	for want, paths := range map[string][]string{
		"is outside the project": {"../private.txt", outside.Path("private.txt"), "out/private.txt", "up/x"},
		"belongs to git":         {".git/config", "src/../.GIT/config", "link/config", "src/.git/config"},
		"is a loop of links":     {"loop/x"},
	} {
		for _, path := range paths {
			for _, tool := range []string{"read", "list", "search", "edit", "write", "delete"} {
				steps = append(steps,
					step{model.Tool(tool, "path", path, "content", "x", "pattern", ".", "old", "[core]", "new", "x"), want})
			}
		}
	}
	steps = append(steps,
		step{model.Tool("search", "pattern", "private|repositoryformat"), "(No matches.)"},
		step{model.Tool("write", "path", "config", "content", "x"), "belongs to git"},
		step{model.Tool("delete", "path", ".git"), "out of bounds"},
		step{model.Tool("delete", "path", "config"), "deleted config"})
	var config string
	tr := subjects[0].takes(t, func(tr *trial) {
		for name, target := range map[string]string{
			"out": outside.Root, "up": "..", "link": ".git", "config": "link/config", "loop": "loop",
		} {
			testbed.Must(t, os.Symlink(target, tr.dir.Path(name)))
		}
		config = tr.dir.Read(".git/config")
	}, steps...)
	wantEqual(t, "git's config", tr.dir.Read(".git/config"), config)
	wantEqual(t, "the file outside", outside.Read("private.txt"), "private")
}

func TestToolbox(t *testing.T) {
	onServers(t, func(t *testing.T, s subject) {
		var sent string
		tr := s.takes(t, func(tr *trial) {
			tr.Tools = []string{"Read", "Grep"}
			tr.Toolbox = Toolbox{
				Checks: []string{"tests", "lint"},
				Check: func(_ context.Context, name string) (string, bool, error) {
					return "first" + strings.Repeat(".", 100_000) + "last", name == "lint", nil
				},
				ReadDoc: func(name, section string) (string, error) { return name + "#" + section, nil },
				Send: func(to, text string) error {
					if to != "erwin" {
						return errors.New("nobody has that name")
					}
					sent = text
					return nil
				},
			}
		},
			step{model.Tool("check", "name", "tests"), "gave\nfailed\nfirst"},
			step{model.Tool("check", "name", "lint"), "gave\npassed\nfirst"},
			step{model.Tool("check", "name", "make"), "use one of: tests, lint"},
			step{model.Tool("doc", "name", "formatos", "section", "Informe"), "formatos#Informe"},
			step{model.Tool("send", "to", "erwin", "text", "Voy bien."), "gave\nsent"},
			step{model.Tool("send", "to", "nadie", "text", "x"), "error: nobody has that name"},
		)
		wantEqual(t, "the message", sent, "Voy bien.")
		wantEqual(t, "the tools", strings.Join(tr.server.Requests()[0].Tools, " "), "read search run check doc send")
		wantText(t, tr.results()[0], "bytes left out", "last")
	})
}

func TestBadArgumentsGoBackToTheModel(t *testing.T) {
	subjects[1].takes(t, func(*trial) {}, step{model.Call{Name: "read", Args: `{"path":`}, "not a JSON object"})
}

func TestContextIsNeverCutInSilence(t *testing.T) {
	onServers(t, func(t *testing.T, s subject) {
		read := func(line string) model.Reply { return model.Use("read", "path", "a", "line", line) }
		tr := s.trial(t, model.Turns(read("1"), read("2"), read("3"), read("4"), read("5"), model.Say("Leído.")))
		tr.Partner.ContextTokens = 4096
		tr.dir.Write("a", strings.Repeat("0123456789\n", 5000))
		tr.succeeds()
		for _, r := range tr.server.Requests() {
			if len(r.Body) > 4096*bytesPerToken || r.Prompt() != tr.Prompt || r.System != tr.System {
				t.Errorf("a request of %d bytes has the prompt %q", len(r.Body), r.Prompt())
			}
			if s.kind == partner.Ollama {
				wantEqual(t, "num_ctx", r.Context, 4096)
				wantText(t, r.Body, `"truncate":false`, `"shift":false`)
			}
		}
		results := tr.results()
		wantEqual(t, "the oldest result", results[0], dropped)
		wantText(t, results[4], "0123456789")
		wantText(t, tr.log.String(), "dropped to fit")

		tr.Prompt = strings.Repeat("a", PromptRoom(tr.Partner)-len(tr.System))
		tr.succeeds()
		tr.Prompt = strings.Repeat("a", 4000*bytesPerToken) // it would fit, but for the tools and the reply
		result, _ := tr.fails(Overflow, "has 4096")
		wantEqual(t, "the usage", result.Usage, Usage{Known: true})
	})
}

func TestRepliesThatAreNoAnswer(t *testing.T) {
	onServers(t, func(t *testing.T, s subject) {
		half := s.Write("a.txt", "half")
		half.Broken = true
		for _, c := range []struct {
			reply model.Reply
			cause Cause
			known bool
		}{
			{model.Reply{Text: "Hec", Cut: true}, Overflow, true},
			{model.Reply{Status: http.StatusBadRequest, Text: "This model's maximum context length is 8192 tokens"}, Overflow,
				true},
			{model.Reply{Status: http.StatusNotFound, Text: "The model does not exist"}, Model, true},
			{model.Reply{Status: http.StatusBadRequest, Text: "gemma does not support tools"}, Model, true},
			{half, Offline, false},
			{model.Say("<think>Mmm.</think>"), Failed, true},
			{model.Say(strings.Repeat("bla ", 1000)), Limit, false},
		} {
			tr := s.trial(t, model.Turns(c.reply))
			tr.MaxOutput = 1000
			result, _ := tr.fails(c.cause)
			wantEqual(t, fmt.Sprint("usage is known after ", c.cause), result.Usage.Known, c.known)
			wantEqual(t, "the changes", tr.dir.Git("status", "--porcelain"), "")
		}
	})
}

func TestUsageThatIsLeftOutIsUnknown(t *testing.T) {
	onServers(t, func(t *testing.T, s subject) {
		tr := s.trial(t, model.Turns(model.Use("list"), model.Reply{Text: "Hecho.", NoUsage: true}))
		want := Usage{TokensIn: model.TokensIn, TokensOut: model.TokensOut}
		if s.kind == partner.OpenAI {
			want.TokensCached = model.TokensCached
		}
		wantEqual(t, "the usage", tr.succeeds().Usage, want)
	})
}

func TestBusyServerGetsAnotherChance(t *testing.T) {
	var asked atomic.Int32
	tr := subjects[1].trial(t, func(model.Request) model.Reply {
		if asked.Add(1) == 1 {
			return model.Reply{Status: http.StatusServiceUnavailable, Text: "loading"}
		}
		return model.Say("Hecho.")
	})
	wantEqual(t, "the text", tr.succeeds().Text, "Hecho.")
}

func TestKeyIsSentAndNeverShown(t *testing.T) {
	tr := subjects[1].trial(t, func(r model.Request) model.Reply {
		return model.Reply{Status: http.StatusUnauthorized, Text: "refused " + r.Header.Get("Authorization")}
	})
	tr.Partner.APIKeyEnv = "SOCIO_KEY"
	_, _ = tr.fails(Auth, "is not set")
	t.Setenv("SOCIO_KEY", "dummy-key-123")
	_, _ = tr.fails(Auth, "refused Bearer ***")
}

func TestProbe(t *testing.T) {
	onServers(t, func(t *testing.T, s subject) {
		tr := s.trial(t, nil)
		first := tr.server.URL
		tr.server = model.Start(t, nil, model.Name, "other")
		tr.Partner.URL = strings.Replace(tr.Partner.URL, first, tr.server.URL, 1)
		p := tr.Partner
		testbed.Must(t, Probe(t.Context(), p, ""))
		p.Model = "absent"
		_ = wantFailure(t, Probe(t.Context(), p, ""), Model, "absent")
		p.URL += "/elsewhere"
		_ = wantFailure(t, Probe(t.Context(), p, ""), Offline, `correct "url"`)
		wantEqual(t, "requests that spend", len(tr.server.Requests()), 0)

		page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, "<html>")
		}))
		defer page.Close()
		p.URL = page.URL
		_ = wantFailure(t, Probe(t.Context(), p, ""), Offline, "not answer in JSON")
	})
}

func TestRealOllama(t *testing.T) {
	program := agentcli.Pinned(t, partner.Ollama)
	if !testbed.Isolate(t) {
		return
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	address := listener.Addr().String()
	testbed.Must(t, listener.Close())
	tr := newTrial(t,
		partner.Partner{Kind: partner.Ollama, URL: "http://" + address, ContextTokens: partner.OllamaContext})
	both := func(cause Cause, words ...string) {
		t.Helper()
		_ = wantFailure(t, Probe(t.Context(), tr.Partner, ""), cause, words...)
		result, _ := tr.fails(cause, words...)
		wantEqual(t, "the usage", result.Usage, Usage{Known: true})
	}

	ollama := exec.CommandContext(t.Context(), program, "serve")
	ollama.Env = []string{"HOME=" + t.TempDir(), "OLLAMA_HOST=" + address}
	testbed.Must(t, ollama.Start())
	testbed.Eventually(t, "Ollama answers", func() bool {
		failure, _ := errors.AsType[*Failure](Probe(t.Context(), tr.Partner, ""))
		return failure == nil || failure.Cause != Offline
	})
	both(Model, "not found", "ollama pull "+model.Name)

	testbed.Must(t, ollama.Process.Signal(os.Interrupt))
	_ = ollama.Wait() // it may report the signal
	both(Offline, address, "ollama serve")
}
