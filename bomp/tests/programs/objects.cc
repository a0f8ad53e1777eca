// C++ with no standard library: constructors, virtual calls, new, and a local static.
#include <stdio.h>

struct Shape {
    virtual int sides() const = 0;
    virtual ~Shape() {}
};

template <int N> struct Polygon : Shape {
    int sides() const override { return N; }
};

static int made;

struct Counted {
    Counted() {
#pragma omp atomic
        made++;
    }
    ~Counted() {}
};

static Counted before_main;

int main() {
    int sides = 0;
#pragma omp parallel for num_threads(5) reduction(+ : sides)
    for (int i = 0; i < 10; i++) {
        static Counted once;
        Shape *volatile shape = i % 2 ? static_cast<Shape *>(new Polygon<3>) : new Polygon<4>;
        sides += shape->sides();
        delete shape;
    }
    printf("%d sides, %d made\n", sides, made);
}
