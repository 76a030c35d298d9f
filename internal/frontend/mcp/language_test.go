package mcp

import (
	"encoding/json"
	"strings"
	"testing"

	"control-mision/internal/base/i18n"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/language"
	"control-mision/internal/rules/config"
)

func TestAnEnglishWorkspacesToolsAreDescribedInEnglish(t *testing.T) {
	c := newClient(t)
	c.dir.Edit(config.Path, "language: es", "language: en")
	list, err := c.ListTools(t.Context(), nil)
	testbed.Must(t, err)
	described, err := json.MarshalIndent(list.Tools, "", " ")
	testbed.Must(t, err)
	language.Expect(t, i18n.English, "the list of tools", instructions+"\n"+string(described))
	if !strings.Contains(string(described), "low, medium, high or critical") {
		t.Fatalf("%s", described)
	}
	c.dir.Write("control-mision/proyectos/m/mision.md", "---\nname: M\nstatus: in_progress\nsubtasks: [a]\n---\n")
	c.expect("block_task", `{"task": "m/a", "reason": "Why?", "kind": "external"}`, "pending → blocked")
}
