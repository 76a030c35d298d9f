// Package templates embeds what "mision init" writes: this checkout's own workspace files.
package templates

import "embed"

// Files are the templates, at their paths in a workspace.
//
//go:embed control-mision/README.md control-mision/config.yaml control-mision/mision.schema.json control-mision/docs control-mision/ejemplos
//go:embed control-mision/partners control-mision/proyectos/proyecto-001/mision.md agents skills hooks
var Files embed.FS
