package sandbox

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/store/gitrepo"
)

// allowedVariables pass into every sandbox, as do toolchainVariables and the XDG base directories. None says where a
// cache is, so that caches go to the private home.
var allowedVariables = []string{
	"PATH", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE", "CI", "NO_COLOR",
	"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",

	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO",

	"GOFLAGS", "GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOTOOLCHAIN", "GOEXPERIMENT", "CGO_ENABLED",
	"CGO_CFLAGS", "CGO_LDFLAGS", "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH",
	"LD_LIBRARY_PATH", "RUSTFLAGS", "RUSTUP_TOOLCHAIN", "NODE_OPTIONS", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION",
}

// hasLogin matches an address with a user or a password in it.
var hasLogin = document.Pattern(`(?:^|//)[^/@\s]+@`)

// environment returns the allowed variables, and then those that the caller hands over.
func environment(handedOver []string) []string {
	allowed := slices.Concat(allowedVariables, toolchainVariables, slices.Collect(maps.Keys(xdgDefaults)))
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !slices.Contains(allowed, strings.ToUpper(name)) || hasLogin().MatchString(value)
	})
	env := slices.DeleteFunc(slices.Concat(inherited, handedOver), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"HOME", "TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"}, name)
	})
	return append(env, "HOME="+home(), "TMPDIR=/tmp")
}

// gitSettings matches the user's git settings that a sandbox gets. Others may hold a token.
const gitSettings = `^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|filter\.lfs\.[a-z]+)$`

// writeGitConfig gives a private home the user's identity, and the settings by which git converts files.
func writeGitConfig(ctx context.Context, privateHome string) error {
	git := gitrepo.Program{Dir: "/"}
	records, _ := git.List(ctx, "config", "--global", "--includes", "-z", "--get-regexp", gitSettings) // none is a failure
	var text strings.Builder
	for _, record := range records {
		key, value, _ := strings.Cut(record, "\n")
		fmt.Fprint(&text, gitrepo.ConfigEntry(key, value))
	}
	return writePrivate(privateHome, ".gitconfig", []byte(text.String()))
}
