struct stay {
    int room, guest, count;
    char name[8];
    long since;
    struct stay *next;
};

int archive(struct stay *stay);
int value_of(int key);
