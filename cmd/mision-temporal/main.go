// Command mision-temporal is mision with Temporal's client linked in.
// mision hands over to it the commands that need one.
package main

import (
	"control-mision/internal/app"
	"control-mision/internal/frontend/temporal"
)

func main() { app.Main(temporal.Dial) }
