// Package templates embeds what "mision init" writes: this checkout's own workspace files.
package templates

import (
	"embed"
	"io/fs"
)

// Files are the templates, at their paths in a workspace.
//
//go:embed control-mision/README.md control-mision/config.yaml control-mision/mision.schema.json control-mision/docs control-mision/ejemplos
//go:embed control-mision/partners control-mision/proyectos/proyecto-001/mision.md agents skills hooks
var Files embed.FS

//go:embed internal/core/setup/english
var english embed.FS

// English has what an English workspace gets in place of the Spanish files, at their paths in a workspace.
func English() fs.FS {
	files, _ := fs.Sub(english, "internal/core/setup/english") // the path is valid
	return files
}
