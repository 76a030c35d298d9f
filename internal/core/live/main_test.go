package live_test

import (
	"os"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }
