package review_test

import (
	"os"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const file = coretest.File
