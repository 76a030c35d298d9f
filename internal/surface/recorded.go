package surface

import _ "embed"

//go:embed testdata/surface.txt
var recorded string

// Recorded returns the program's surface, which a test keeps up to date.
func Recorded() Surface { return Parse(recorded) }
