/// How many test cases may run at once, or 0 if Swift Testing was given no limit.
int test_width(void);
