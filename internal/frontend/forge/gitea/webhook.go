package gitea

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/config"
)

// WebhookPath is the route of the webhook.
const WebhookPath = "/webhooks/gitea"

const maxDelivery = 1 << 20

// A verdict says whether the last delivery was accepted. It is kept in a file, for "gitea setup" in another process.
type verdict string

const (
	accepted verdict = "accepted"
	refused  verdict = "refused"
)

func verdictPath(c *state.Store) string {
	return filepath.Join(c.Workspace.PrivateDir(), "delivery")
}

// Webhook handles deliveries from Gitea, Forgejo and GitHub. It ignores their content: a signed one only calls wake.
func Webhook(c *state.Store, wake func()) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxDelivery))
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			http.Error(w, "the delivery is larger than 1 MiB", http.StatusRequestEntityTooLarge)
			return
		}
		outcome := refused
		if err == nil && isSigned(os.Getenv(config.WebhookSecretVariable), r.Header, body) {
			outcome = accepted
		}
		_ = os.WriteFile(verdictPath(c), []byte(outcome), 0o666) // only the setup's test delivery needs it
		if outcome != accepted {
			http.Error(w, "the signature does not match "+config.WebhookSecretVariable, http.StatusUnauthorized)
			return
		}
		wake()
		w.WriteHeader(http.StatusAccepted)
	})
}

func isSigned(secret string, header http.Header, body []byte) bool {
	contents := [][]byte{body}
	// Of a form, Gitea signs the JSON inside, and GitHub the form itself.
	if form, err := url.ParseQuery(string(body)); err == nil && form.Has("payload") {
		contents = append(contents, []byte(form.Get("payload")))
	}
	for _, name := range []string{"X-Gitea-Signature", "X-Forgejo-Signature", "X-Hub-Signature-256"} {
		signature, err := hex.DecodeString(strings.TrimPrefix(header.Get(name), "sha256="))
		for _, content := range contents {
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write(content)
			if secret != "" && err == nil && hmac.Equal(signature, mac.Sum(nil)) {
				return true
			}
		}
	}
	return false
}
