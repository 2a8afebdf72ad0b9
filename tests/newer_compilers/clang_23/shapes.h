// Classes whose virtual functions tell which device's copy of a variable they see.
#pragma omp begin declare target
inline int bonus = 0;

struct Shape {
  virtual int sides() const { return bonus; }
};

struct Named {
  virtual int initial() const = 0;
};

struct Square : Shape, Named {
  int sides() const override { return 4 + bonus; }
  int initial() const override { return 's' + bonus; }
};
#pragma omp end declare target
