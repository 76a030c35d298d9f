package timeline_test

import (
	"os"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/store/workspace"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const file, missions = coretest.File, workspace.MissionsDir + "/"
