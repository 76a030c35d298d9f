package control

// machineAlerts are about this clone and this machine, not about a mission.
func (c *Control) machineAlerts(*Survey) []Alert { return nil }
