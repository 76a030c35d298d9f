package api_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestSteeringAndTakingOver(t *testing.T) {
	c := newClient(t)
	task := c.create("Login") + "/subtasks/uno"
	c.call(200, "POST "+task+"/assign", `{"agent": "rocket"}`)
	if body, _ := c.call(201, "POST "+task+"/steer", `{"text": "Be brief."}`); !strings.Contains(body, `"para":"rocket"`) {
		t.Errorf("the message is %s", body)
	}
	c.call(422, "POST "+task+"/steer", `{"text": ""}`)
	c.call(422, "POST "+task+"/takeover", "", "Mision-As", "rocket")
	body, _ := c.call(200, "POST "+task+"/takeover", "", "Mision-As", "eva")
	c.call(409, "POST "+task+"/takeover", "", "Mision-As", "luis")
	var taken struct{ Folder string }
	testbed.Must(t, json.Unmarshal([]byte(body), &taken))
	testbed.Must(t, os.WriteFile(filepath.Join(taken.Folder, "login.txt"), []byte("mine"), 0o600))
	c.call(409, "POST "+task+"/done", `{"result": "By hand", "attempt": 7}`)
	for range 2 { // the second time, the key has acted
		body, _ = c.call(200, "POST "+task+"/done", `{"result": "By hand"}`, "Mision-As", "eva", "Idempotency-Key", "k")
	}
	var done struct{ Trabajo string }
	testbed.Must(t, json.Unmarshal([]byte(body), &done))
	if got := c.dir.Git("show", done.Trabajo+":login.txt"); got != "mine" {
		t.Errorf("the work has %q", got)
	}
	if body, _ := c.call(200, "GET /api/v1/prime", ""); !strings.Contains(body, "task next --any") {
		t.Errorf("the primer is %s", body)
	}
}
