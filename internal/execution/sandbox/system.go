package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
)

// systemPaths are what every sandbox can read. The files in /etc are named because they may be links into /run.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys",
	"/etc/resolv.conf", "/etc/hosts", "/etc/localtime",
	"/nix/store", "/gnu/store", "/snap", "/var/lib/dpkg", "/var/lib/gems", "/var/lib/ca-certificates", "/var/lib/texmf",
	"/var/cache/fontconfig",
}

// credentials are well-known places of keys, tokens and sockets. Most are out of sight anyway, as the home folder is
// private. The list matters when one leads into a folder that shows, or when the user shows a folder that holds one.
var credentials = []string{
	"~/.ssh", "$SSH_AUTH_SOCK", "~/.gnupg", "$GNUPGHOME", "~/.password-store", "$XDG_DATA_HOME/keyrings",
	"$XDG_RUNTIME_DIR", "/run/user", "/run/docker.sock", "/run/podman", "/run/containerd", "$DOCKER_HOST",

	"~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE", "~/.azure", "$AZURE_CONFIG_DIR",
	"~/.config/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.kube", "$KUBECONFIG",
	"~/.docker", "$DOCKER_CONFIG", "~/.terraform.d", "~/.vault-token",

	"~/.git-credentials", "$XDG_CONFIG_HOME/git/credentials", "$XDG_CACHE_HOME/git", "~/.netrc", "$NETRC",
	"$XDG_CONFIG_HOME/git/config", "$GIT_CONFIG_GLOBAL", "$XDG_CONFIG_HOME/gh", "$GH_CONFIG_DIR",
	"$XDG_CONFIG_HOME/glab-cli", "$XDG_CONFIG_HOME/tea", "$XDG_CONFIG_HOME/hub", "$XDG_CONFIG_HOME/github-copilot",

	"~/.npmrc", "$NPM_CONFIG_USERCONFIG", "~/.yarnrc.yml", "~/.pypirc", "$XDG_CONFIG_HOME/pip", "$XDG_CONFIG_HOME/go/env",
	"$GOENV", "~/.cargo/credentials", "~/.cargo/credentials.toml", "$CARGO_HOME/credentials",
	"$CARGO_HOME/credentials.toml", "~/.gem/credentials", "~/.m2/settings.xml", "~/.gradle/gradle.properties",

	"$XDG_CONFIG_HOME/mision", "$XDG_CACHE_HOME/mision",
}

// systemMounts show the system's folders, and hide every credential that is known.
func systemMounts() mounts {
	m := mounts{}
	for _, path := range systemPaths {
		m.show(path, readOnly, toolchain)
	}
	m.hidePrivateFiles("/etc")
	for _, path := range credentials {
		m.hideCredential(expand(path))
	}
	for _, account := range accounts {
		for _, path := range account.paths() {
			m.hideCredential(path)
		}
	}
	return m
}

// hideCredential hides a path. Of a folder, it also hides the files that its links lead to, as a dotfile manager's do.
func (m mounts) hideCredential(path string) {
	m.hide(path, credential)
	if !isDir(path) {
		return
	}
	entries, _ := os.ReadDir(path) // what cannot be listed here cannot be listed in the sandbox
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if entry.Type() == fs.ModeSymlink && !isDir(file) && !isExecutable(file) {
			m.hide(file, credential)
		}
	}
}

// hidePrivateFiles hides what not every user can read in a folder, such as the machine's SSH keys, which root could.
func (m mounts) hidePrivateFiles(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil //nolint:nilerr // what cannot be read here cannot be read in the sandbox
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			m.hide(path, credential)
			if entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
}
