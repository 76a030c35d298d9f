package proof

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

// A passCache records which checks have passed on one tree, as empty files. Losing a record only makes its check run
// again, so errors are ignored.
type passCache struct {
	dir string
	// inputs identifies the tree, the setup and the copied files.
	inputs string
	// setupEnv names the variables that the setup is given.
	setupEnv []string
}

func (p *Prover) passCacheFor(ctx context.Context, commit gitrepo.ID) (passCache, error) {
	copies, err := p.copiedFiles(ctx)
	if err != nil {
		return passCache{}, err
	}
	tree, err := p.Pool.Source.TreeID(ctx, commit)
	inputs := fmt.Sprintf("%s %q %s", tree, p.Setup.Run, copies.Digest(func(string) bool { return true }))
	return passCache{p.Pool.ResultsDir(), inputs, p.Setup.Env}, err
}

func (p passCache) path(check config.Check) string {
	key := fmt.Sprintf("%s %q %q", p.inputs, check.Run, check.Dir)
	for _, name := range slices.Concat(p.setupEnv, check.Env) {
		key += fmt.Sprintf(" %s=%q", name, os.Getenv(name))
	}
	return filepath.Join(p.dir, fmt.Sprintf("passed-%x", sha256.Sum256([]byte(key))))
}

func (p passCache) has(check config.Check) bool {
	_, err := os.Stat(p.path(check))
	return err == nil
}

func (p passCache) record(check config.Check, passed bool) {
	if !passed {
		_ = os.Remove(p.path(check))
		return
	}
	_ = os.MkdirAll(p.dir, 0o700)
	_ = os.WriteFile(p.path(check), nil, 0o600)
}
