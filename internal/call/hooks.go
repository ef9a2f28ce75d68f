package call

// Setup calls the Setup method of a role's code, if it has one. Task is *sdk.Task.
func Setup[Code, Task any](code Code, t Task) error {
	if with, ok := any(code).(interface{ Setup(Task) error }); ok {
		return with.Setup(t)
	}
	return nil
}

// Cleanup calls the Cleanup method of a role's code, if it has one.
func Cleanup[Code, Task any](code Code, t Task) error {
	if with, ok := any(code).(interface{ Cleanup(Task) error }); ok {
		return with.Cleanup(t)
	}
	return nil
}
