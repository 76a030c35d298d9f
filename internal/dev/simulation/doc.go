// Package simulation has only tests. They put three clones of a workspace through seeded days of editors, commands,
// runs, syncs and absences, with real git and an injected clock, and check that nothing is lost or made up.
package simulation
