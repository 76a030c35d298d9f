package mcp

import "testing"

func TestALeadsFilters(t *testing.T) {
	c := newClient(t)
	c.writeMission("acme/web", "nombre: Web\netiquetas: [ui]\nresponsable: luis\ndeadline: 2020-01-01")
	c.writeMission("other", "nombre: Other")
	for _, arguments := range []string{`{"tag": "UI"}`, `{"owner": "luis"}`, `{"group": "acme"}`, `{"due": "7d"}`} {
		c.expect("list_missions", arguments, `{"total":1,"missions":[{"id":"web"`)
	}
}

func TestASubtaskIsReadWithItsComments(t *testing.T) {
	c := newClient(t)
	c.writeMission("login", approved)
	c.expect("send_message", `{"type": "comentario", "about": "login/api", "text": "Half done"}`, `"mensaje"`)
	c.expect("read_mission", `{"mission": "login/api"}`, "Half done")
}
