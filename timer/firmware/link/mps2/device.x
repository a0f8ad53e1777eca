PROVIDE(UART0 = DefaultHandler);
PROVIDE(TIMER0 = DefaultHandler);
