package trust

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// acceptAll trusts a workspace's settings, as "mision trust" does.
func acceptAll(t *testing.T, workspace string, settings Settings) {
	t.Helper()
	testbed.Must(t, Accept(workspace, Diff(Load(workspace), settings)))
}

func TestDiffListsTheChangesByName(t *testing.T) {
	before := Settings{"same": "1", "edited": "old", "gone": "was here"}
	after := Settings{"same": "1", "edited": "new", "added": "is here"}
	want := []Change{{"added", "", "is here"}, {"edited", "old", "new"}, {"gone", "was here", ""}}
	if got := Diff(before, after); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Diff(before, before); got == nil || len(got) > 0 {
		t.Errorf("with no change, JSON needs an empty list, not %#v", got)
	}
}

func TestAcceptedSettingsAreLoadedByteForByteAndForOneWorkspace(t *testing.T) {
	workspace := t.TempDir()
	settings := Settings{"checks": "go test", "hooks/on-done": "echo \xf1\x00"}
	acceptAll(t, workspace, settings)
	if got := Load(workspace); !reflect.DeepEqual(got, settings) {
		t.Errorf("got %q, want %q", got, settings)
	}
	if got := Load(t.TempDir()); len(got) > 0 {
		t.Errorf("another workspace trusts %q", got)
	}
}

func TestAcceptLeavesOtherSettingsAsTheyWere(t *testing.T) {
	workspace := t.TempDir()
	acceptAll(t, workspace, Settings{"a": "1", "b": "1"})
	testbed.Must(t, Accept(workspace, []Change{{"b", "1", "2"}}))
	if got := Load(workspace); !reflect.DeepEqual(got, Settings{"a": "1", "b": "2"}) {
		t.Errorf("got %q", got)
	}
}

func TestARemovedSettingIsRememberedButNotTrusted(t *testing.T) {
	workspace := t.TempDir()
	acceptAll(t, workspace, Settings{"partner": "first"})
	acceptAll(t, workspace, Settings{})
	if got := Load(workspace); len(got) > 0 {
		t.Errorf("still trusted: %q", got)
	}
	if got := LastAccepted(workspace, "partner"); got != "first" {
		t.Errorf("once removed, the last value is %q", got)
	}
	acceptAll(t, workspace, Settings{"partner": "second"})
	if got := LastAccepted(workspace, "partner"); got != "second" {
		t.Errorf("once accepted again, the last value is %q", got)
	}
}

func TestADamagedRecordTrustsNothingAndIsReplaced(t *testing.T) {
	for _, damaged := range []string{"", "null", `{"settings":{"a":"MQ=="`, `{"settings":{"a":"MQ==","b":7}}`} {
		workspace := t.TempDir()
		acceptAll(t, workspace, Settings{"a": "1"})
		file, err := recordPath(workspace)
		testbed.Must(t, err)
		testbed.Must(t, os.WriteFile(file, []byte(damaged), 0o600))
		if got := Load(workspace); len(got) > 0 {
			t.Errorf("%q trusts %q", damaged, got)
		}
		acceptAll(t, workspace, Settings{"b": "2"})
		if got := Load(workspace); !reflect.DeepEqual(got, Settings{"b": "2"}) {
			t.Errorf("after %q, got %q", damaged, got)
		}
	}
}

func TestTheRecordIsPrivateAndOutsideTheWorkspace(t *testing.T) {
	workspace := t.TempDir()
	acceptAll(t, workspace, Settings{"a": "1"})
	if files, err := os.ReadDir(workspace); err != nil || len(files) > 0 {
		t.Errorf("the workspace has %v: %v", files, err)
	}
	file, err := recordPath(workspace)
	testbed.Must(t, err)
	for _, path := range []string{file, filepath.Dir(file)} {
		info, err := os.Stat(path)
		testbed.Must(t, err)
		if info.Mode()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
	}
}
