package team

import (
	"io/fs"
	"slices"

	templates "control-mision"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
)

// whenEnabled is the setting that a partner has, or would have once it is enabled.
func whenEnabled(p partner.Partner) string {
	p.Enabled = true
	return state.DescribePartner(&p)
}

// familiar reports whether a partner holds nothing that this machine has not accepted: it is as it
// was last trusted here, or as mision ships it. Who committed it tells nothing, since git checks no author.
func familiar(c *state.Store, p partner.Partner) bool {
	if trust.LastAccepted(c.Workspace.Root, state.PartnerSetting(p.Name)) == whenEnabled(p) {
		return true
	}
	return slices.ContainsFunc([]fs.FS{templates.Files, templates.English()}, func(files fs.FS) bool {
		return isShipped(files, p)
	})
}

func isShipped(files fs.FS, p partner.Partner) bool {
	data, err := fs.ReadFile(files, partnerPath(p.Name))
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
func trustOwnEdit(c *state.Store, name string, edit txn.CatalogEdit) error {
	p, _ := partner.Parse(name, edit.Data)
	if p == nil || p.Kind == partner.Human {
		return trustPartner(c, name, "")
	}
	own := edit.Created || familiar(c, *p)
	if own {
		if err := trustPartner(c, name, whenEnabled(*p)); err != nil {
			return err
		}
	}
	if !p.Enabled {
		return trustPartner(c, name, "")
	}
	return nil
}

func trustPartner(c *state.Store, name, setting string) error {
	return trust.Accept(c.Workspace.Root, []trust.Change{{Name: state.PartnerSetting(name), After: setting}})
}

// UntrustedPartner lists what waits for "mision trust" in one partner's file.
func UntrustedPartner(s *state.View, name string) (changes []trust.Change) {
	for _, change := range s.Untrusted() {
		if change.Name == state.PartnerSetting(name) {
			changes = append(changes, change)
		}
	}
	return changes
}
