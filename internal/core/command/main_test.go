package command_test

import (
	"os"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/workspace"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const missions = workspace.MissionsDir + "/"
