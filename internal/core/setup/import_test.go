package setup_test

import (
	"path/filepath"
	"testing"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/core/setup"
	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/importer"
)

func TestImportTakesThePublicExports(t *testing.T) {
	corpus := testbed.Shared(t, "corpus")
	for _, export := range []struct {
		format       importer.Format
		name, source string
		records      int
	}{{importer.Backlog, "backlog-md", ".", 158}, {importer.Beads, "beads", "issues.jsonl", 350}} {
		t.Run(export.name, func(t *testing.T) {
			b := coretest.New(t)
			in := setup.ImportOptions{
				Format: export.format,
				Source: filepath.Join(coretest.Unpack(t, filepath.Join(corpus, export.name+".tar.gz")), export.name, export.source),
			}
			done, err := setup.Import(t.Context(), b.Store, state.Caller{}, in)
			testbed.Must(t, err)
			if done.Count(importer.Imported) != export.records {
				t.Fatalf("imported %d of %d: %v", done.Count(importer.Imported), export.records, done.Diagnostics.Errors())
			}
			if problems := b.Reconcile().Diagnostics.Errors(); len(problems) > 0 {
				t.Fatal(problems)
			}
			s, err := b.Store.Read(t.Context())
			testbed.Must(t, err)
			for _, e := range done.Records {
				if s.Lookup(e.Mission).Subtask(e.Subtask) == nil {
					t.Errorf("%s is not at %s/%s", e.ID, e.Mission, e.Subtask)
				}
			}
			for _, task := range s.Ready("") {
				if s.IsAgent(task.Assignee) {
					t.Errorf("%s is ready for an agent", task.Ref())
				}
			}
			again, err := setup.Import(t.Context(), b.Store, state.Caller{}, in)
			testbed.Must(t, err)
			if again.Commit != "" || again.Count(importer.Present) != export.records {
				t.Errorf("the second run found %d, and committed %q", again.Count(importer.Present), again.Commit)
			}
		})
	}
}
