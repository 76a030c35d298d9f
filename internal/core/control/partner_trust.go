package control

import (
	"io/fs"

	templates "control-mision"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
)

// whenEnabled is the setting that a partner has, or would have once it is enabled.
func whenEnabled(p partner.Partner) string {
	p.Enabled = true
	return describePartner(&p)
}

// familiar reports whether a partner holds nothing that this machine has not accepted: it is as it
// was last trusted here, or as mision ships it. Who committed it tells nothing, since git checks no author.
func (c *Control) familiar(p partner.Partner) bool {
	if trust.LastAccepted(c.ws.Root, partnerSetting(p.Name)) == whenEnabled(p) {
		return true
	}
	data, err := fs.ReadFile(templates.Files, partnerPath(p.Name))
	if err != nil {
		return false
	}
	shipped, _ := partner.Parse(p.Name, data)
	if shipped == nil {
		return false
	}
	shipped.Description = p.Description // it is only shown
	return whenEnabled(*shipped) == whenEnabled(p)
}

// trustOwnEdit trusts a partner's file as a command has just written it, unless the file holds more than
// that command's edit. The rest then waits for "mision trust". A file that no commit had cannot have been pushed by another.
func (c *Control) trustOwnEdit(name string, edit catalogEdit) error {
	p, _ := partner.Parse(name, edit.data)
	if p == nil || p.Kind == partner.Human {
		return c.trustPartner(name, "")
	}
	own := edit.created || c.familiar(*p)
	if own {
		if err := c.trustPartner(name, whenEnabled(*p)); err != nil {
			return err
		}
	}
	if !p.Enabled {
		return c.trustPartner(name, "")
	}
	return nil
}

func (c *Control) trustPartner(name, setting string) error {
	return trust.Accept(c.ws.Root, []trust.Change{{Name: partnerSetting(name), After: setting}})
}

// UntrustedPartner lists what waits for "mision trust" in one partner's file.
func (s *Survey) UntrustedPartner(name string) (changes []trust.Change) {
	for _, change := range s.Untrusted() {
		if change.Name == partnerSetting(name) {
			changes = append(changes, change)
		}
	}
	return changes
}
