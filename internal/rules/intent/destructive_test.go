package intent

import "testing"

func TestWhatIsDestructive(t *testing.T) {
	for text, want := range map[string]bool{
		"DROP TABLE users": true, "rm -rf build": true, "git push --force": true, "Elimina las cuentas duplicadas": true,
		"Vacía la tabla":           true,
		"Remove the unused import": false, "Añade un borrador de los datos": false,
		"Add a dropdown to the users table": false,
	} {
		if IsDestructive(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
