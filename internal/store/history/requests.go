package history

import (
	"context"
	"slices"
	"strings"

	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// Request is the trailer with a request's idempotency key, a slash, and a digest of what it asked. It is not a Source,
// because a request is held to the rules of a command, and not to the looser ones of an external event.
const Request Key = "Request"

// Requests is what the log says of the requests that had an idempotency key.
type Requests struct{ commits search[[]string] }

var requestQuery = query[[]string]{cache: "requests", pattern: "^" + string(Request) + ": ", read: requestKeys}

// requestKeys reads the whole message, since a squash has the trailers of its commits in the middle of it.
func requestKeys(rev gitrepo.Revision) (keys []string) {
	for line := range strings.Lines(rev.Message) {
		value, found := strings.CutPrefix(line, string(Request)+": ")
		if slash := strings.LastIndexByte(value, '/'); found && slash >= 0 {
			keys = append(keys, strings.Clone(value[:slash]))
		}
	}
	return keys
}

// Update reads the commits that are new since the last call.
func (r *Requests) Update(ctx context.Context, ws *workspace.Workspace, head gitrepo.ID) error {
	_, err := r.commits.update(ctx, ws, requestQuery, head)
	return err
}

// Find returns the newest commit that a request with a key made, or "".
func (r *Requests) Find(key string) gitrepo.ID {
	for _, m := range slices.Backward(r.commits.matches) {
		if slices.Contains(m.value, key) {
			return m.commit
		}
	}
	return ""
}
