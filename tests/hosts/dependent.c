/* link: -lchatty */
/* A host with a dependency whose constructor runs before quietlog's. */
void chatty_write(const char *text);

int main(void)
{
    chatty_write("main\n");
    return 0;
}
