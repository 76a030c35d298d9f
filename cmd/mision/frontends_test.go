//go:build unix

package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed/botapi"
	"control-mision/internal/dev/testbed/e2e"
)

// A frontEnd carries out a command as a person would in one front end. The target is empty for "create", and is a
// message's id for "reply".
type frontEnd func(verb, target, text string)

func viaCLI(ws e2e.Workspace) frontEnd {
	return func(verb, target, text string) {
		ws.Run("mision", map[string][]string{
			"create": {"new", text}, "approve": {"approve", target}, "assign": {"task", "assign", target, text},
			"block": {"task", "block", target, "--reason", text}, "unblock": {"task", "unblock", target, "--note", text},
			"done": {"task", "done", target, "--result", text}, "confirm": {"task", "confirm", target},
			"reply": {"msg", "reply", target, text},
		}[verb]...)
	}
}

func viaREST(ws e2e.Workspace) frontEnd {
	c := newClient(ws, ws.Serve())
	return func(verb, target, text string) {
		path := "POST missions/" + strings.Replace(target, "/", "/subtasks/", 1) + "/" + verb
		switch key := map[string]string{"assign": "agent", "block": "reason", "unblock": "note", "done": "result"}[verb]; {
		case verb == "create":
			c.call("POST missions", fmt.Sprintf(`{"nombre":%q}`, text)).want(201)
		case verb == "reply":
			c.call("POST messages/"+target+"/reply", fmt.Sprintf(`{"body":%q}`, text)).want(201)
		case key == "":
			c.call(path, "").want(200)
		default:
			c.call(path, fmt.Sprintf(`{%q:%q}`, key, text)).want(200)
		}
	}
}

func viaMCP(ws e2e.Workspace) frontEnd {
	b := startMCP(ws)
	return func(verb, target, text string) {
		switch verb {
		case "create":
			b.call("create_mission", fmt.Sprintf(`{"name":%q}`, text))
		case "reply":
			b.call("send_message", fmt.Sprintf(`{"reply_to":%q,"text":%q}`, target, text))
		case "block":
			b.call("block_task", fmt.Sprintf(`{"task":%q,"reason":%q}`, target, text))
		case "done":
			b.call("complete_task", fmt.Sprintf(`{"task":%q,"result":%q}`, target, text))
		default:
			b.call("change_state", fmt.Sprintf(`{"action":%q,"target":%q,"text":%q}`, verb, target, text))
		}
	}
}

func viaDashboard(ws e2e.Workspace) frontEnd {
	b := openBrowser(ws, ws.Serve())
	return func(verb, target, text string) {
		if verb == "create" {
			b.open("/new")
			b.write("[name=name]", text+"\r")
			b.shows("h1", text)
			b.until(`document.documentElement.dataset.link === "on"`)
			return
		}
		if _, sub, ok := strings.Cut(target, "/"); ok {
			b.eval(`location.hash = "task-%s"`, sub)
		}
		id := verb + "-" + strings.Replace(target, "/", "--", 1)
		b.awaitCurrent("#" + id)
		before := b.eval(`document.querySelector("main").dataset.shows`)
		b.click("#" + id)
		if verb == "assign" {
			b.do(chromedp.SetValue(chromedp.CSS("#form-"+id+" select"), text))
		} else if text != "" {
			b.write("#form-"+id+" textarea", text)
		}
		if verb != "approve" {
			b.click("#form-" + id + " [type=submit]")
		}
		b.until(
			`document.querySelector("main").dataset.shows !== %q && !document.querySelector("dialog[open], [aria-busy]")`,
			before)
	}
}

func viaTelegram(ws e2e.Workspace) frontEnd {
	telegram := botapi.Start(ws.T)
	ws.ServeWith([]string{"MISION_TELEGRAM_TOKEN=" + botapi.Token, "MISION_TELEGRAM_URL=" + telegram.URL})
	return func(verb, target, text string) {
		telegram.Say(1001, strings.NewReplacer("/create ", "", "/unblock", "/resolve").Replace("/"+verb+" ")+target+" "+text)
		telegram.Await("✅")
	}
}

// historyThrough runs a fixed series of commands through a front end. It returns the git log and the mission's file,
// without the ids and times that differ between runs.
func historyThrough(t *testing.T, open func(e2e.Workspace) frontEnd) string {
	ws := e2e.NewWorkspace(t)
	ws.Write("control-mision/config.yaml", "format: 1\npeople: {ana: {email: ana@example.com, telegram: 1001}}\n")
	ws.Commit("Add ana")
	ws.Run("mision", "trust", "--yes")
	start, do := ws.Head(), open(ws)
	do("create", "", "Cambiar el logo")
	id := string(e2e.JSON[[]state.Mission](ws, "list")[0].ID)
	do("approve", id, "")
	do("assign", id+"/diseno", "hiro")
	do("block", id+"/idea", "Falta el color")
	do("unblock", id+"/idea", "Será azul")
	do("done", id+"/idea", "Un círculo")
	ws.Run("mision", "set", id+"/implementacion", "destructiva", "true")
	do("confirm", id+"/implementacion", "")
	do("reply", string(e2e.JSON[state.Message](ws, "msg", "send", "--as", "hiro", "--to", "ana", "--mission", id,
		"¿Qué azul?").ID), "Marino")
	history := ws.Git("log", "--reverse", "--format=%an <%ae>%n%B", start+"..") + "\n" + ws.Read(e2e.MissionFile(id))
	return regexp.MustCompile(`(?m)`+id+`|\d{4}-\d\d-\d\dT[\d:]+Z|^Request: .*\n`).ReplaceAllString(history, "")
}

func TestEveryFrontEndMakesTheSameHistory(t *testing.T) {
	t.Parallel()
	want := historyThrough(t, viaCLI)
	if strings.Count(want, "Actor: ana") < 9 {
		t.Fatalf("the history is only:\n%s", want)
	}
	for name, open := range map[string]func(e2e.Workspace) frontEnd{
		"REST": viaREST, "MCP": viaMCP, "browser": viaDashboard, "Telegram": viaTelegram,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := historyThrough(t, open); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}
