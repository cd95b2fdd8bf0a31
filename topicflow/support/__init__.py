"""What every package needs: arrays, atomic files, notices and progress. It knows nothing of topics."""
