package secret

import (
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/trust"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestWhatIsMasked(t *testing.T) {
	for name, value := range map[string]string{
		"SOME_API_KEY": `made"up&key/1`, "MISION_GITEA_TOKEN": "made-up-token", "LONGER_TOKEN": "made-up-token-2",
		"SHORT_TOKEN":  "abc",
		"DATABASE_URL": "postgres://ana:made-up-pass@db/app", "MAX_TOKENS": "12345678", "CLOUD_CREDENTIALS": os.TempDir(),
		"SIGNING_KEY": "first-made-up-line\nsecond-made-up-line", "EDITOR": "some-editor",
	} {
		t.Setenv(name, value)
	}
	AddVariables([]string{"LICENCE=made-up-licence", "NODE_ENV=development",
		"HOOK=https://hooks.example.com/services/made-up-hook-path-1"})
	AddFile(
		[]byte(
			"# settings\nexport STRIPE_SECRET='made up phrase'\nCOLOUR=turquoise\n//npm.example.com/:_authToken=made-up-npm\n"))
	tokens, err := trust.TokensDir()
	testbed.Must(t, err)
	(&testbed.Dir{T: t, Root: tokens}).Write("workspace", "mision_MADEUP\n")

	const ordinary = "abc 12345678 some-editor development turquoise made-up"
	for text, want := range map[string]string{
		`made"up&key/1, {"k":"made\"up&key/1"}, ?k=made%22up%26key%2F1`: `***, {"k":"***"}, ?k=***`,
		"made-up-token-2made-up-token bWFkZS11cC10b2tlbg==":             "****** ***",
		"postgres://ana:made-up-pass@db/app made-up-pass":               "postgres://***@db/app ***",
		"> second-made-up-line\n":                                       "> ***\n",
		"made-up-licence made up phrase made-up-npm mision_MADEUP":      "*** *** *** ***",
		"https://hooks.example.com/services/made-up-hook-path-1":        "https://hooks.example.com/services/***",
		ordinary: ordinary,
	} {
		if got := Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(text))))
		if err != nil || string(streamed) != want {
			t.Errorf("a byte at a time: got %q, want %q", streamed, want)
		}
	}
}
