//go:build !linux

package gitrepo

import "time"

func exchange(temp, file string) error { return exchangeByLinks(temp, file) }

func openForWriting(string) bool { return false }

// OnNetworkDrive reports whether the work tree is known to be on a network file system.
func (r *Repo) OnNetworkDrive() bool { return false }

// awaitGit cannot see other programs here, so it waits blind.
func awaitGit(_ string, _, blind time.Duration) { time.Sleep(blind) }
