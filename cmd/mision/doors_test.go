//go:build unix

package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed/botapi"
)

// A door takes a step as a person would through it. The target is empty for "create", and a message for "reply".
type door func(verb, target, text string)

func commandLine(s space) door {
	return func(verb, target, text string) {
		s.Run("mision", map[string][]string{
			"create": {"new", text}, "approve": {"approve", target}, "assign": {"task", "assign", target, text},
			"block": {"task", "block", target, "--reason", text}, "unblock": {"task", "unblock", target, "--note", text},
			"done": {"task", "done", target, "--result", text}, "confirm": {"task", "confirm", target},
			"reply": {"msg", "reply", target, text},
		}[verb]...)
	}
}

func rest(s space) door {
	c := s.client(s.serve())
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

func tools(s space) door {
	b := s.toolbox()
	return func(verb, target, text string) {
		switch verb {
		case "create":
			b.use("create_mission", fmt.Sprintf(`{"name":%q}`, text))
		case "reply":
			b.use("send_message", fmt.Sprintf(`{"reply_to":%q,"text":%q}`, target, text))
		case "block":
			b.use("block_task", fmt.Sprintf(`{"task":%q,"reason":%q}`, target, text))
		case "done":
			b.use("complete_task", fmt.Sprintf(`{"task":%q,"result":%q}`, target, text))
		default:
			b.use("change_state", fmt.Sprintf(`{"action":%q,"target":%q,"text":%q}`, verb, target, text))
		}
	}
}

func dashboard(s space) door {
	b := s.browse(s.serve())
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
		b.steady("#" + id)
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
			`document.querySelector("main").dataset.shows !== %q && !document.querySelector(":popover-open, [aria-busy]")`,
			before)
	}
}

func bot(s space) door {
	telegram := botapi.Start(s.T)
	s.T.Setenv("MISION_TELEGRAM_TOKEN", botapi.Token)
	s.T.Setenv("MISION_TELEGRAM_URL", telegram.URL)
	s.serve()
	return func(verb, target, text string) {
		telegram.Say(1001, strings.NewReplacer("/create ", "", "/unblock", "/resolve").Replace("/"+verb+" ")+target+" "+text)
		telegram.Await("✅")
	}
}

// story takes a mission through a door, and returns the history and the files without what differs between any two runs.
func story(t *testing.T, open func(space) door) string {
	s := newSpace(t)
	s.Write("control-mision/config.yaml", "format: 1\npeople: {ana: {email: ana@example.com, telegram: 1001}}\n")
	s.Commit("Add ana")
	s.Run("mision", "trust", "--yes")
	start, through := s.head(), open(s)
	through("create", "", "Cambiar el logo")
	id := string(decode[[]control.Mission](s, "list")[0].ID)
	through("approve", id, "")
	through("assign", id+"/diseno", "hiro")
	through("block", id+"/idea", "Falta el color")
	through("unblock", id+"/idea", "Será azul")
	through("done", id+"/idea", "Un círculo")
	s.Run("mision", "set", id+"/implementacion", "destructiva", "true")
	through("confirm", id+"/implementacion", "")
	through("reply", string(decode[control.Message](s, "msg", "send", "--as", "hiro", "--to", "ana", "--mission", id,
		"¿Qué azul?").ID), "Marino")
	told := s.Git("log", "--reverse", "--format=%an <%ae>%n%B", start+"..") + "\n" + s.Read(missionFile(id))
	return regexp.MustCompile(`(?m)`+id+`|\d{4}-\d\d-\d\dT[\d:]+Z|^Request: .*\n`).ReplaceAllString(told, "")
}

func TestEveryDoorMakesTheSameHistory(t *testing.T) {
	want := story(t, commandLine)
	if strings.Count(want, "Actor: ana") < 9 {
		t.Fatalf("the story is only:\n%s", want)
	}
	for name, open := range map[string]func(space) door{
		"REST": rest, "MCP": tools, "browser": dashboard, "Telegram": bot,
	} {
		t.Run(name, func(t *testing.T) {
			if got := story(t, open); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}
