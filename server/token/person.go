package token

import (
	"time"

	"github.com/sluice/sluice/govern/state"
)

const (
	personKind = "person"

	// Admin is the role that may operate a server.
	Admin = "admin"
)

// Person is the bearer of a token for the HTTP API.
type Person struct {
	User string `json:"user,omitempty"`
	Role string `json:"role,omitempty"`
	// Namespace is where the role holds. If empty, it holds everywhere.
	Namespace string `json:"namespace,omitempty"`
}

// People is the authority for people's tokens.
type People struct{ authority }

// OpenPeople returns the authority of a state directory.
func OpenPeople(dir *state.Dir) (*People, error) {
	a, err := openAuthority(dir, personKind)
	return &People{a}, err
}

// Issue returns a new token.
func (p *People) Issue(person Person, lifetime time.Duration) (string, error) {
	return p.issue(claims{Person: person}, lifetime)
}

// Verify returns the bearer of a token that is genuine, current and not revoked.
func (p *People) Verify(token string) (Person, error) {
	c, err := p.verify(token)
	if err == nil {
		err = p.checkRevocations(&c, userName(c.User))
	}
	if err != nil {
		return Person{}, err
	}
	return c.Person, nil
}

// RevokeUser ends every token that a user has been given so far.
func RevokeUser(dir *state.Dir, user string) error { return dir.Revoke(userName(user)) }

func userName(user string) string { return "user:" + user }
