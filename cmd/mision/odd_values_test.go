//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed/e2e"
)

// Each value reaches git, a path or a date if it is let through.
var oddValues = []string{
	"\x00", "HEAD\x00", "a\nb", "\x1b[2J", "\xff\xfe", "--all", "-", "../../x", "/", "a/../..", ":(glob)*", "*", "[", `\`,
	"HEAD@{9999}", "@{upstream}", "nobody@{push}", "HEAD@{", ":/(", "HEAD^{/(}", "HEAD:../x", ":../x",
	"HEAD^{tree}", "^HEAD",
	"HEAD..HEAD", "HEAD~99999999999999999999", strings.Repeat("0", 40), "9999-99-99", "0000-01-01", "99999999999d", "-1",
	strings.Repeat("x", 5000),
}

func TestNoOddValueIsTheServersFault(t *testing.T) {
	ws, _, c := servedWorkspace(t)
	ws.Write(e2e.MissionFile("odd"), "---\nnombre: Odd\nsubtareas: [a]\n---\n")
	ws.Run("mision", "reconcile")
	for _, value := range oddValues {
		quoted, _ := json.Marshal(value) // it is a string
		fill := strings.NewReplacer("$url", url.QueryEscape(value), "$json", string(quoted))
		for _, request := range []string{
			"GET missions/odd?at=$url", "GET missions/$url?at=HEAD", "GET missions/$url/log", "GET missions/odd%2F$url/log",
			"GET missions/odd/subtasks/$url", "GET missions?q=$url&agent=$url", "GET missions?cursor=$url", "GET agents/$url",
			"GET messages?mission=$url", "GET metrics?since=$url", "GET events?since=x$url",
			"GET /missions/odd?at=$url", "GET /missions/odd?log=$url", "GET /missions/$url/history", "GET /agents/$url",
			"GET /missions/odd/history?page=$url&limit=$url", "GET /figures?since=$url", "GET /assets/$url",
			"POST missions/$url/approve", `POST messages/$url/reply {"body":"x"}`,
			`POST missions {"nombre":"N","flujo":$json}`, `POST missions {"nombre":"N","repo":$json}`,
			`POST missions {"nombre":$json}`,
			`POST missions/odd/subtasks {"nombre":"N","id":$json}`, `POST messages {"para":"bulma","mision":$json,"body":$json}`,
			`PATCH missions/odd {"trabajo":$json}`,
		} {
			method, rest, _ := strings.Cut(request, " ")
			path, body, _ := strings.Cut(rest, " ")
			got := c.call(method+" "+fill.Replace(path), fill.Replace(body))
			if got.status == 0 || got.status >= http.StatusInternalServerError {
				t.Errorf("%s with %.40q: %d %.200s", request, value, got.status, got.body)
			}
		}
	}
	c.call("GET missions/odd?at=%00", "").problem(http.StatusNotFound, "unknown revision")
}
