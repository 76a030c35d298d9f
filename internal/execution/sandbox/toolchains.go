package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// toolchainVariables name a folder in which a toolchain or a version manager is installed.
var toolchainVariables = []string{
	"GOROOT", "GOENV_ROOT", "RUSTUP_HOME", "JAVA_HOME", "SDKMAN_DIR", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME",
	"DOTNET_ROOT", "PYENV_ROOT", "RBENV_ROOT", "NODENV_ROOT", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "ASDF_DIR",
	"ASDF_DATA_DIR", "MISE_DATA_DIR", "CONDA_PREFIX", "HOMEBREW_PREFIX", "SSL_CERT_DIR",
}

// toolchainPaths are where version managers and installers keep programs that PATH alone does not lead to.
var toolchainPaths = []string{
	"~/.rustup", "~/.pyenv", "~/.rbenv", "~/.nodenv", "~/.goenv", "~/.nvm", "~/.volta", "~/.asdf", "~/.rvm", "~/.jenv",
	"~/.sdkman/candidates", "~/.ghcup", "~/.opam", "~/.local/lib", "~/.local/pipx/venvs", "~/.tool-versions",
	"$XDG_DATA_HOME/mise/installs", "$XDG_DATA_HOME/fnm", "$XDG_DATA_HOME/pipx/venvs", "$XDG_DATA_HOME/uv/python",
	"$XDG_DATA_HOME/uv/tools",
}

// installTargets are the folders on PATH in which "go install" and its like put programs. Each of the user's programs
// there is shown alone, so that the folder itself is private and a run can install more.
var installTargets = []string{"~/go/bin", "~/.cargo/bin", "~/.local/bin"}

// toolchainCredentials are the files inside an installation that may hold a registry's password.
var toolchainCredentials = []string{
	".npmrc", "etc/npmrc", "pip.conf", ".condarc", "condarc", "credentials", "credentials.toml", "conf/settings.xml",
	".netrc", ".env", ".git/config", "versions/*/pip.conf", "versions/node/*/etc/npmrc", "installs/*/*/etc/npmrc",
}

// addToolchains shows the programs on PATH, with what they need to run.
func (m mounts) addToolchains() {
	for _, name := range toolchainVariables {
		m.addInstallation(expand("$"+name), toolchain)
	}
	for _, path := range toolchainPaths {
		m.addInstallation(expand(path), toolchain)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && isDir(dir) {
			m.addPathDir(filepath.Clean(dir))
		}
	}
}

func (m mounts) addPathDir(dir string) {
	target := m.addLinks(dir, toolchain)
	if slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, target) {
		return
	}
	oneByOne := isShared(target) ||
		slices.ContainsFunc(installTargets, func(path string) bool { return realPath(expand(path)) == target })
	if !oneByOne {
		m.addInstallation(target, toolchain)
		m.addInstallation(installationOf(target), toolchain)
	}
	entries, _ := os.ReadDir(target) // a folder that cannot be listed shows no more than it did
	for _, entry := range entries {
		if oneByOne || entry.Type() == fs.ModeSymlink {
			m.addProgram(filepath.Join(target, entry.Name()), toolchain)
		}
	}
}

// addProgram shows a program, given by its name or its whole path, and the installation that it is part of.
func (m mounts) addProgram(program string, r rank) {
	path, err := exec.LookPath(program)
	if err != nil || !filepath.IsAbs(path) {
		return
	}
	m.show(path, readOnly, r)
	m.addInstallation(installationOf(filepath.Dir(realPath(path))), r)
}

// addInstallation shows a toolchain's folder without the credentials in it.
func (m mounts) addInstallation(dir string, r rank) {
	if dir == "" || isShared(realPath(dir)) || !exists(dir) {
		return
	}
	_, known := m[realPath(dir)]
	// Its rank is at most that of a credential, so that it never uncovers one at the same path.
	m.show(dir, readOnly, min(r, credential))
	if known {
		return
	}
	for _, pattern := range toolchainCredentials {
		files, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
		for _, file := range files {
			m.hide(filepath.Join(dir, file), credential)
		}
	}
}

// installationOf returns the folder of the package that a folder of programs is part of, or "" if there seems to be none.
func installationOf(dir string) string {
	if top, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		return top + "/node_modules"
	}
	top := filepath.Dir(dir)
	has := func(name string) bool { return exists(filepath.Join(top, name)) }
	// One with a repository is somebody's project or their dotfiles, unless it has a version manager's shims.
	name := filepath.Base(dir)
	if name != "shims" && (name != "bin" && name != "sbin" || has(".git")) {
		return ""
	}
	if slices.ContainsFunc([]string{"lib", "lib64", "libexec", "share", "pkg/tool"}, has) {
		return top
	}
	return ""
}

// isShared reports whether a folder holds more than a toolchain: the home folder, all programs' settings, or /tmp.
// /usr and /usr/local count too, as they show already, and their settings are every user's.
func isShared(dir string) bool {
	shared := []string{home(), os.TempDir(), "/tmp", "/var/tmp", "/run", "/usr/local"}
	for name, usual := range xdgDefaults {
		shared = append(shared, xdgDir(name), expand(usual))
	}
	return slices.ContainsFunc(shared, func(path string) bool { return within(realPath(path), dir) })
}
