package intent

import "testing"

func TestTheKindOfARequest(t *testing.T) {
	for want, requests := range map[Kind][]string{
		Code: {
			"Add a test for Parse", "Fix the failing test in uuid_test.go", "Bump go to 1.22 in go.mod",
			"Remove the unused import in hash.go",
			"Make Parse reject uppercase", "Add input validation to Parse", "Add a nil check to Scan",
			"Rename Foo to Bar in node.go",
			"Add a --verbose flag", "Fix the security check in auth.go", "Write tests for the README examples",
			"Add validation to the signup form",
			"Validate the address on signup", "Test parseArgs with no input", "Review the parser and fix what you find",
			"Fix the docs build script",
			"Add a Reader interface", "Add a note field to the order", "Send an email when a user signs up",
			"Fix the invoice total",
			"Organize the imports", "Speed up the search", "Tests for the parser", "Uppercase ids should be accepted",
			"Please update the year",
			"Añade una prueba para el cupón", "Escribe las pruebas del carrito", "Valida el correo al registrarse",
			"Quita el import que sobra",
		},
		Interface: {
			"Make the save button green", "Center the login form", "Design the settings screen",
			"Cambia el icono del menú", "Dark mode",
		},
		Design: {"Design the sync protocol", "Propose an architecture for billing", "Diseñar la arquitectura",
			"Write an ADR for the queue"},
		Docs: {
			"Fix the typo in the README", "Document the API", "Update the docs for the --verbose flag",
			"Add the --verbose flag to the README",
			"Translate the guide", "Actualiza el manual", "Update CONTRIBUTING.md",
		},
		Review: {
			"Review the login code", "Check that nothing leaks", "Audit the dependencies", "Run the tests", "Security review",
			"Revisar el cambio", "Probar en staging", "Validate the design",
		},
		Planning: {"Plan the migration of the API", "Decidir el alcance"},
		Other: {
			"Research which API gateways others use", "Investigate why TestParse is flaky", "Write a note about the parser",
			"Make a note that we drop Node 16 in March", "Write a summary and send it to the team",
			"Schedule a meeting with the supplier", "Add a meeting to my calendar",
			"Draft a reply to the landlord", "Plan the team offsite", "Redacta el acta de la reunión",
			"Reserva un vuelo a Lima",
		},
		Unknown: {"a", "Idea", "The second thing"},
	} {
		for _, request := range requests {
			if got := Of(request); got != want {
				t.Errorf("%q is %q, want %q", request, got, want)
			}
		}
	}
}

func TestAReviewOrADocumentNeedNotBeAboutCode(t *testing.T) {
	for request, want := range map[string]bool{
		"Review the supplier's contract": true, "Translate the letter": true,
		"Review the report generator": false, "Migrate the login to OIDC": false, "Export the report as PDF": false,
	} {
		if NotAboutCode(request) != want {
			t.Errorf("%q: want %v", request, want)
		}
	}
}
