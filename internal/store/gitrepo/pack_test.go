package gitrepo

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
)

// The batch is longer than a chain of deltas may be, and its folder is larger than one instruction of a delta can copy.
func TestGitReadsALargeBatchFromOnePack(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			d := testbed.NewRepo(t, "--object-format="+format)
			r, name := open(d), func(i int) string { return fmt.Sprintf("p/%0200d", i) }
			commits := []Commit{{Message: "all\n"}}
			for i := range 400 {
				commits[0].Changes = append(commits[0].Changes, Change{Path: name(i), Data: []byte{}})
			}
			for i := range maxDepth + 10 {
				commits = append(commits, Commit{Message: "some\n", Changes: []Change{
					{Path: name(6 * i), Data: []byte(strings.Repeat("x", 100*i+1))}, {Path: name(6*i + 1)},
				}})
			}
			ids, err := r.Build(t.Context(), "", time.Now(), commits...)
			testbed.Must(t, err)
			tip := ids[len(ids)-1]
			d.Git("reset", "--quiet", "--hard", string(tip))
			d.ExpectIntact()
			packs, err := filepath.Glob(d.Path(".git/objects/pack/*.idx"))
			if loose, _ := r.LooseObjects(); err != nil || len(packs) != 1 || loose > 0 {
				t.Fatalf("%d packs and %d loose objects: %v", len(packs), loose, err)
			}
			if stats := d.Git("verify-pack", "--stat-only", packs[0]); !strings.Contains(stats, "length = 50:") ||
				strings.Contains(stats, "length = 51:") {
				t.Errorf("the chains of deltas:\n%s", stats)
			}
			changes, err := r.Diff(ids[0], tip, "p")
			if err != nil || len(changes) != 2*(maxDepth+10) || len(d.Read(name(6*59))) != 5901 {
				t.Errorf("%d changes: %v", len(changes), err)
			}
		})
	}
}
