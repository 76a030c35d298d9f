package api_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestALeadsFiltersHoldAcrossPages(t *testing.T) {
	c := newClient(t)
	const all = "etiquetas: [web]\nresponsable: luis\ndeadline: 2020-01-01"
	for folder, keys := range map[string]string{
		"acme/a": all, "acme/b": all, "other/c": all,
		"acme/d": strings.Replace(all, "web", "app", 1),
		"acme/e": strings.Replace(all, "luis", "eva", 1),
		"acme/f": strings.Replace(all, "2020", "2999", 1),
	} {
		c.dir.Write("control-mision/proyectos/"+folder+"/mision.md", "---\nnombre: M\n"+keys+"\n---\n")
	}
	if got := fmt.Sprint(c.pages("/api/v1/missions?tag=web&owner=luis&group=acme&due=7d&limit=1")); got != "[[a] [b]]" {
		t.Errorf("the pages are %s", got)
	}
	c.call(422, "GET /api/v1/missions?due=soon", "")
	body, _ := c.call(200, "GET /api/v1/status", "", "Mision-As", "eva")
	for _, want := range []string{`"mine":{"name":"eva","missions":[{"mision":"e"`, `{"name":"acme","missions":5`} {
		if !strings.Contains(body, want) {
			t.Errorf("the status lacks %s: %s", want, body)
		}
	}
}

func TestACommentJoinsItsSubtasksConversation(t *testing.T) {
	c := newClient(t)
	mission := c.create("Login")
	c.call(201, "POST /api/v1/messages", `{"tipo": "comment", "mision": "login/uno", "body": "Seen by the client"}`)
	if body, _ := c.call(200, "GET "+mission+"/subtasks/uno/messages", ""); !strings.Contains(body, "Seen by the client") {
		t.Errorf("the conversation is %s", body)
	}
	if body, _ := c.call(200, "GET "+mission+"/subtasks/dos/messages", ""); strings.Contains(body, "Seen by the client") {
		t.Errorf("another subtask has it: %s", body)
	}
	c.call(404, "GET "+mission+"/subtasks/tres/messages", "")
}
