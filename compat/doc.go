// Package compat tests that this checkout keeps the promises of each release in testdata/releases:
// its Go API, spec keys, flags and JSON fields, its plugins and its work directories.
//
// A release is built from its archived source, and is the oracle. The tests know nothing of
// runtime/internal, so a change that has to edit them breaks a promise.
package compat
