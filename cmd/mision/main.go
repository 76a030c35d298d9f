// Command mision is Control de Misión.
package main

import "control-mision/internal/app"

func main() { app.Main(nil) }
