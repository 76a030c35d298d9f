// Package secret knows the secrets that this process holds or hands to a program, and masks them in output.
// Like the environment that most of them come from, the set is one for the whole process.
package secret

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/store/trust"
)

// minLength is that of the shortest value that is masked. A shorter one would hide ordinary words and numbers.
const minLength = 8

// NamesVariable lists, for a running agent's own mision commands, the variables that its partner was handed.
const NamesVariable = "MISION_SECRETS"

var held struct {
	sync.Mutex
	values []string
}

func hold(values []string) {
	held.Lock()
	defer held.Unlock()
	held.values = slices.Compact(slices.Sorted(slices.Values(append(held.values, values...))))
}

// AddVariables adds variables, as NAME=value, that the user named for a program. They count as secrets whatever
// they are called, unless they are plainly settings.
func AddVariables(entries []string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		hold(secretsIn(name, value, true))
	}
}

// AddFile adds the secrets of a file of settings, such as a .env or an .npmrc.
func AddFile(data []byte) {
	for _, match := range assignment().FindAllSubmatch(data, -1) {
		hold(secretsIn(string(match[1]), string(match[2])+string(match[3])+string(match[4]), false))
	}
}

var (
	assignment = document.Pattern(`(\w+)"?[ \t]*[=:][ \t]*(?:"([^"]*)"|'([^']*)'|([^\s,;]+))`)
	// secretName and settingName match the names of variables.
	secretName = document.Pattern(
		`(?i)(?:token|secret|passw(?:or)?d|key|credentials?|(?:^|_)(?:pass|pw|pat|auth|dsn))(?:$|_)`,
	)
	settingName = document.Pattern(
		`(?i)(?:^|_)(?:env|region|location|project|profile|home|path|dir|mode|level|model|host|user|version|` +
			`flags|opts|options|proxy|sock|tokens)$|^GO[A-Z]+$`,
	)
)

// secretsIn finds what is to be masked of a variable's value.
func secretsIn(name, value string, handedOver bool) []string {
	value = strings.TrimSpace(value)
	isSecret := (handedOver || secretName().MatchString(name)) && !settingName().MatchString(name)
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		return secretsOfAddress(address, isSecret)
	}
	if !isSecret {
		return nil
	}
	// One such as GOOGLE_APPLICATION_CREDENTIALS only says where the secret is.
	if _, err := os.Stat(value); err == nil && filepath.IsAbs(value) {
		return nil
	}
	// A key of several lines may be printed one at a time.
	return append(strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' }), value)
}

// secretsOfAddress has its password and, if the variable is a secret, any long word of it, such as a webhook's key.
func secretsOfAddress(address *url.URL, isSecret bool) (secrets []string) {
	if password, set := address.User.Password(); set {
		secrets = append(secrets, password, address.User.String())
	}
	for _, word := range strings.FieldsFunc(address.User.Username()+"/"+address.RequestURI(), func(r rune) bool {
		return strings.ContainsRune("/?&=", r)
	}) {
		if isSecret && len(word) >= 2*minLength {
			secrets = append(secrets, word)
		}
	}
	return secrets
}

// known lists the secrets: those that are held, those in the environment, and the workspaces' tokens.
func known() []string {
	held.Lock()
	values := slices.Clone(held.values)
	held.Unlock()
	handedOver := strings.Fields(os.Getenv(NamesVariable))
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name != NamesVariable {
			values = append(values, secretsIn(name, value, slices.Contains(handedOver, name))...)
		}
	}
	if dir, err := trust.TokensDir(); err == nil {
		files, _ := os.ReadDir(dir) // there is none before the first daemon
		for _, file := range files {
			token, _ := os.ReadFile(filepath.Join(dir, file.Name())) // one that cannot be read cannot be printed
			values = append(values, strings.Trim(string(token), "\ufeff \t\r\n"))
		}
	}
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < minLength })
}
